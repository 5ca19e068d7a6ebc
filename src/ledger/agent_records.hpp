#pragma once

// What the ledger holds about agents. docs/agents.md has the words.

#include "ledger/records.hpp"

namespace thermite::ledger {

// Input leaves out what was read from a cache or written to one.
struct Usage {
  std::int64_t calls = 0;
  std::int64_t input = 0;
  std::int64_t output = 0;
  std::int64_t cache_read = 0;
  std::int64_t cache_write = 0;
  double dollars = 0;

  std::int64_t tokens() const { return input + output + cache_read + cache_write; }
  Usage& operator+=(const Usage& more) {
    return *this = {calls + more.calls,
                    input + more.input,
                    output + more.output,
                    cache_read + more.cache_read,
                    cache_write + more.cache_write,
                    dollars + more.dollars};
  }
};

struct Model {
  Id id = 0;
  std::string name;
  std::string api = "chat";  // Or "responses" or "messages".
  std::string url;
  std::string model;         // The provider's name for it.
  std::string key = "none";  // Or "stored", "file", "environment" or "login". Never the key itself.
  std::string key_place;     // A path, or a variable's name.
  std::string fallback;
  // Dollars for a million tokens.
  std::optional<double> input_price;
  std::optional<double> output_price;
  std::optional<double> cache_read_price;
  std::optional<double> cache_write_price;
  std::int64_t context_tokens = 128'000;
  std::int64_t most_output_tokens = 16'000;
  std::int64_t silence_seconds = 600;

  std::string trouble;  // Empty while it answers.
  bool needs_owner = false;
  std::int64_t failures = 0;  // In a row.
  std::int64_t not_before_ms = 0;
};

struct Lane {
  Id id = 0;
  Id campaign = 0;
  std::string role = "worker";  // Or "planner", "supervisor", "auditor" or "drafter".
  std::string runtime = "builtin";
  std::string command;  // For a CLI, its program.
  std::string model;
  std::string hosts;              // HOST:PORT, parted by commas.
  std::string state = "running";  // Or "paused" or "removed".
  std::int64_t brief_tokens = 4000;
  std::int64_t most_session_seconds = 3600;
  std::int64_t most_silence_seconds = 900;
  std::int64_t most_memory_mib = 4096;
  std::int64_t most_disk_mib = 4096;
  double audit_above = 0.2;
  std::int64_t created_ms = 0;

  std::string activity = "waiting for its first turn";
  std::optional<Id> session;  // The newest.
  std::optional<Id> idea;     // That it holds.
  std::optional<Id> awaited;  // An attempt of its own, whose verdict it has not seen.
  std::string draft;          // A commit, with the edits that an agent left unfinished.
  std::int64_t failures = 0;  // Sessions in a row that led to no measurement.
  std::int64_t misses = 0;    // Sessions in a row that gave the judge nothing new.
  std::int64_t not_before_ms = 0;
  std::int64_t seen = -1;  // A planner's: the count of verdicts when it last planned.
  std::int64_t sessions = 0;
  double usual_tokens = 0;  // Of a session.
};

struct Session {
  Id id = 0;
  Id campaign = 0;
  Id lane = 0;
  std::string role;
  std::string runtime;
  std::string model;
  std::string task;
  std::string base;  // The champion when it began.
  std::optional<Id> parent;
  std::optional<Id> idea;
  std::optional<Id> attempt;  // That it submitted or audits.
  // "submitted", "done", "no_change", "crashed", "hung", "looping" or "interrupted". Once it has one, its
  // agent is being stopped.
  std::string outcome;
  std::string detail;
  bool keeps_edits = true;
  bool is_suspect = false;  // A model that had answered kept failing, perhaps on what this session asked.
  bool was_warned = false;  // Of its cost.
  std::int64_t started_ms = 0;
  std::int64_t ended_ms = 0;
  Usage usage;
};

struct Spending {
  Id id = 0;
  Id campaign = 0;
  std::string role;
  std::string model;
  Usage usage;
};

struct Idea {
  Id id = 0;
  Id campaign = 0;
  std::string title;
  std::string detail;
  std::string key;  // The same for a repeat.
  std::string author;
  std::string state = "open";  // Or "taken", "tried" or "dropped".
  std::int64_t priority = 0;
  std::optional<Id> first;  // The attempts that it starts from.
  std::optional<Id> second;
  std::optional<Id> lane;
  std::optional<Id> attempt;
  std::int64_t tries = 0;
  std::int64_t created_ms = 0;
};

struct Instruction {
  Id id = 0;
  Id campaign = 0;
  std::optional<Id> lane;  // Nothing: all.
  std::string kind;  // "rule", "message", "redirect", "reset", "reassign", "pause", "resume" or "remove"
  std::string text;
  std::string author;
  std::string cause;
  std::string effect;
  bool in_force = false;      // It stands, or is yet to be delivered.
  std::optional<Id> session;  // The first that got it.
  std::int64_t created_ms = 0;
};

struct Note {
  Id id = 0;
  Id campaign = 0;
  Id lane = 0;
  std::string text;
};

// Why a campaign's supervisor is needed.
struct Alert {
  Id id = 0;
  Id campaign = 0;
  std::string text;
  bool is_open = true;
  std::optional<Id> session;  // That was told of it.
};

struct Audit {
  Id id = 0;  // The attempt's.
  Id campaign = 0;
  std::string state = "waiting";  // Or "cleared" or "objected".
  std::string cause;
  std::string reason;
  std::optional<Id> session;
  std::int64_t tries = 0;
};

}  // namespace thermite::ledger
