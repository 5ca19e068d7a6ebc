#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace thermite::ledger {

using Id = std::int64_t;

// Reaching one pauses the campaign. Zero is none.
struct Limits {
  std::int64_t attempts = 0;
  std::int64_t judging_seconds = 0;
  std::int64_t plateau = 0;  // Verdicts in a row without a promotion.
  double dollars = 0;
  std::int64_t tokens = 0;
  std::int64_t working_seconds = 0;
  std::optional<double> target;  // For the first goal.
};

struct Campaign {
  Id id = 0;
  std::string name;
  std::string goal;
  std::string kit;
  std::string repository;
  std::string baseline;
  std::string start;  // Its first champion: the baseline, unless it is a fork.
  std::optional<Id> forked_from;
  std::int64_t epoch = 1;         // Each new kit starts one.
  std::string state = "running";  // Or "paused", "stopped" or "archived".
  std::string state_reason;
  Limits limits;
  bool needs_approval = false;

  std::string champion;
  std::optional<Id> champion_attempt;
  std::string blocked_by;  // Why nothing can be judged; empty when all is well.
  std::int64_t judging_ms = 0;
  std::int64_t judged = 0;     // Attempts that the judge decided.
  std::int64_t fruitless = 0;  // Of those, since the last promotion.
  std::int64_t created_ms = 0;

  std::string repaired;  // The commit that the judge takes for the baseline, if that did not work.
  std::int64_t most_ideas = 50;
  double dollars = 0;
  std::int64_t tokens = 0;
  std::int64_t working_ms = 0;
  bool is_private = false;  // What it learns is kept from other campaigns.
  bool is_shared = false;   // It reaches campaigns on other projects too.
  std::string project;      // The same for campaigns on the same repository.
};

struct Attempt {
  Id id = 0;
  Id campaign = 0;
  std::optional<Id> parent;
  std::string kind;  // "change", "clean_up", "repair", "finding", "claim", "imported" or "audit"
  std::string title;
  std::string hypothesis;
  std::string author;
  std::string commit;
  std::optional<Id> repeats;  // The attempt that the owner had judged again.
  std::string state;          // "queued", "building", "measuring", "confirming", "held" or "done"
  std::int64_t tries = 0;
  bool is_approved = false;
  std::int64_t created_ms = 0;
  // Set once it is done; `reason` and `gain` also while it is held.
  std::optional<Id> ruling;
  std::string verdict;
  std::string reason;
  std::string machine;
  std::optional<double> gain;
  std::int64_t judged_ms = 0;
  std::string withdrawn;   // Why its evidence no longer counts.
  bool is_undone = false;  // It won, and was rolled back.
};

// Lets a client repeat a submission whose answer it never got.
struct SubmissionKey {
  std::string key;  // Empty: none.
  std::string request_hash;
};

// Empty fields match all.
struct AttemptFilter {
  enum class Order { newest, oldest, gain };
  Id campaign = 0;
  std::string verdict;
  std::string state;
  std::string author;
  std::optional<Id> parent;
  Order order = Order::newest;
};

struct AttemptPage {
  std::vector<Attempt> items;  // Without their hypotheses.
  std::optional<Id> next;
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
  std::int64_t epoch = 1;
  std::optional<double> gain;  // Of the goal that gained most, as agents may see it.
  double seconds = 0;          // Added to the campaign's judging time, and not read back.
};

struct Evidence {
  struct Log {
    std::string name;
    std::string text;
    bool is_private = false;
  };
  std::string json;
  std::vector<Log> logs;
  std::string summary;  // `json` without its samples.
};

// Commits by metric.
using BestChampions = std::map<std::string, std::string>;

// A check, a benchmark or a generation by the kernel library.
struct KernelJob {
  Id id = 0;
  std::string kind;
  std::string device;
  std::string kernel;  // What the names start with.
  std::string model;
  std::string prompt;
  std::int64_t tokens = 128;
  std::int64_t drafts = 0;
  std::string author;
  std::string state = "queued";  // Then running, and done, failed or cancelled.
  std::string reason;
  std::string machine;
  std::string result;  // JSON.
  std::int64_t created_ms = 0;
  std::int64_t ended_ms = 0;
};

struct Token {
  Id id = 0;
  std::string name;
  std::string role;
  std::optional<Id> campaign;
  std::string hash;
  std::int64_t created_ms = 0;
  std::optional<std::int64_t> revoked_ms;
};

struct SignIn {
  std::string hash;
  Id token = 0;
  std::int64_t expires_ms = 0;
};

// An attempt's verdict, at its place among its campaign's.
struct Milestone {
  std::int64_t number = 0;
  Id attempt = 0;
  std::string verdict;
  bool is_undone = false;
  std::string champion;  // The commits that were compared.
  std::string commit;
  std::string summary;  // As in Evidence.
};

// What an event says, where no table's row is held to it.
using Details = std::map<std::string, std::string>;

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
