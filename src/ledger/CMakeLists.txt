thermite_library(ledger
  SOURCES agents.cpp attempts.cpp campaigns.cpp database.cpp events.cpp follows.cpp knowledge.cpp ledger.cpp lines.cpp
          listing.cpp machines.cpp research.cpp rows.cpp rulings.cpp schema.cpp search.cpp tokens.cpp verify.cpp weighings.cpp
          words.cpp
  USES base
  LINKS PkgConfig::utf8proc SQLite::SQLite3 nlohmann_json::nlohmann_json)
