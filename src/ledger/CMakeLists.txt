thermite_library(ledger
  SOURCES agents.cpp attempts.cpp campaigns.cpp database.cpp events.cpp ledger.cpp listing.cpp schema.cpp verify.cpp
          progress.cpp sign_ins.cpp kernel_jobs.cpp
  USES base
  LINKS SQLite::SQLite3 nlohmann_json::nlohmann_json)
