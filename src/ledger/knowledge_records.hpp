#pragma once

// What campaigns know besides their verdicts: the knowledge base, imported history, and checked claims.

#include "ledger/records.hpp"

namespace thermite::ledger {

struct Knowledge {
  Id attempt = 0;  // Its evidence.
  Id campaign = 0;
  std::string kind;   // "finding", "failure" or "claim"
  std::string basis;  // "measured", "quoted" or "opinion"
  std::string title;
  std::string text;
  std::optional<Id> about;  // The attempt that a finding rests on.
  std::string machine;      // That measured it.
  std::int64_t time_ms = 0;
};

// Empty fields match all.
struct KnowledgeFilter {
  std::string words;
  std::string kind;
  std::string basis;
  std::optional<Id> campaign;
  std::optional<Id>
      reader;  // A campaign, which sees only those that share with it. 0 sees all but private ones.
};

struct KnowledgePage {
  std::vector<Knowledge> items;
  std::optional<Id> next;
};

// A row of another tool's log.
struct ImportedRun {
  Id id = 0;  // The attempt's.
  Id campaign = 0;
  std::string key;       // The same when the row is read again.
  std::string status;    // "keep", "discard", "crash" or "checks_failed"
  std::string revision;  // As the log gives it.
  std::string metric;
  std::optional<double> value;
  std::optional<Id> audit;  // The attempt that judges it again.
  // "baseline", "queued", "real", "not_real", "unproven", or "unjudged" with the cause in `remark`. Empty
  // before an audit.
  std::string outcome;
  std::string remark;
};

// A source as the daemon itself read it.
struct Snapshot {
  Id id = 0;
  Id campaign = 0;
  std::string source;
  std::string found_at;  // After redirects, or the commit that holds the file.
  std::string format;    // "html", "pdf" or "text"
  std::string sha256;    // Of the original.
  std::int64_t created_ms = 0;
};

struct Question {
  Id id = 0;
  Id campaign = 0;
  std::string text;
  std::string author;
};

// One whose quote was found. Its words are its attempt's title.
struct Claim {
  Id id = 0;  // The attempt's.
  Id campaign = 0;
  Id snapshot = 0;
  std::optional<Id> question;
  std::optional<Id> contradicts;
  std::string key;  // The same for a repeat.
  std::string quote;
  std::string context;  // The source's text around it.
  // A model's opinion: "supports", "partly" or "unsupported". Empty until it has one.
  std::string support;
  std::string opinion;
  std::string reviewer;
  std::optional<Id> session;  // The last that was asked.
  std::int64_t tries = 0;
};

}  // namespace thermite::ledger
