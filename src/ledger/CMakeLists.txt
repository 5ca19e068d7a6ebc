thermite_library(ledger
  SOURCES agents.cpp attempts.cpp campaigns.cpp database.cpp events.cpp ledger.cpp listing.cpp rows.cpp schema.cpp verify.cpp
          kernel_jobs.cpp knowledge.cpp machines.cpp progress.cpp research.cpp sign_ins.cpp words.cpp
  USES base
  LINKS SQLite::SQLite3 nlohmann_json::nlohmann_json)
