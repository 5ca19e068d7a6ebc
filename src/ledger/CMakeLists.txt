thermite_library(ledger
  SOURCES database.cpp events.cpp ledger.cpp schema.cpp verify.cpp
  USES base
  LINKS SQLite::SQLite3 nlohmann_json::nlohmann_json)
