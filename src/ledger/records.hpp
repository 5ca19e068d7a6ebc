#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace thermite::ledger {

using Id = std::int64_t;

struct Campaign {
  Id id = 0;
  std::string name;
  std::string goal;
  std::string kit;
  std::string repository;
  std::string baseline;
  std::string champion;
  std::optional<Id> champion_attempt;
  std::string blocked_by;  // Why nothing can be judged; empty when all is well.
  std::int64_t created_ms = 0;
};

struct Attempt {
  Id id = 0;
  Id campaign = 0;
  std::optional<Id> parent;
  std::string kind;  // "change", "clean_up" or "finding"
  std::string title;
  std::string hypothesis;
  std::string author;
  std::string commit;
  std::string state;  // "queued", "building", "measuring", "confirming" or "done"
  std::int64_t tries = 0;
  std::int64_t created_ms = 0;
  // Set once it is done.
  std::optional<Id> ruling;
  std::string verdict;
  std::string reason;
  std::string machine;
};

struct Ruling {
  Id id = 0;
  Id campaign = 0;
  std::optional<Id> attempt;
  std::string champion;
  std::string commit;
  std::string tree;
  std::string artifacts;
  std::string verdict;
  std::string reason;
  std::string machine;
  bool held_out = false;
  std::int64_t time_ms = 0;
};

struct Evidence {
  struct Log {
    std::string name;
    std::string text;
    bool is_private = false;
  };
  std::string json;
  std::vector<Log> logs;
};

// Commits by metric.
using BestChampions = std::map<std::string, std::string>;

struct Event {
  Id id = 0;
  std::int64_t time_ms = 0;
  Id campaign = 0;
  std::optional<Id> attempt;
  std::string kind;
  std::string body;
  std::string hash;
};

}  // namespace thermite::ledger
