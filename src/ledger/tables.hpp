#pragma once

// From rows to records. For this folder only.

#include <vector>

#include "base/error.hpp"
#include "ledger/database.hpp"
#include "ledger/records.hpp"

namespace thermite::ledger {

// Hands out a row's columns from left to right, the order in which a braced list is evaluated.
class Columns {
 public:
  explicit Columns(const Statement& row) : row_(row) {}

  std::int64_t integer() { return row_.integer(next_++); }
  bool flag() { return integer() != 0; }
  std::optional<std::int64_t> optional_integer() { return row_.optional_integer(next_++); }
  std::optional<double> optional_real() { return row_.optional_real(next_++); }
  double real() { return optional_real().value_or(0); }
  std::string text() { return row_.text(next_++); }

 private:
  const Statement& row_;
  int next_ = 0;
};

template <typename Record>
struct Table {
  const char* noun;
  std::string_view select;  // Calls the table `t`.
  Record (*read)(Columns);

  std::vector<Record> where(const Database& database, std::string_view condition,
                            std::initializer_list<Value> values) const {
    std::vector<Record> records;
    for (Statement row = database.query(fmt::format("{} WHERE {}", select, condition), values); row.step();)
      records.push_back(read(Columns(row)));
    return records;
  }

  Record by_id(const Database& database, Id id) const {
    Statement row = database.query(std::string(select).append(" WHERE id = ?"), {id});
    if (!row.step()) throw NotFound("there is no {} {}", noun, id);
    return read(Columns(row));
  }
};

inline constexpr Table<Campaign> kCampaigns{
    "campaign",
    "SELECT id, name, goal, kit, repository, baseline, start, forked_from, epoch, state, state_reason, "
    "most_attempts, most_seconds, most_fruitless, most_dollars, most_tokens, most_working_seconds, target, "
    "needs_approval, champion, champion_attempt, blocked_by, judging_ms, judged, fruitless, created_ms, "
    "repaired, most_ideas, dollars, tokens, working_ms, is_private, is_shared, project FROM campaigns t",
    [](Columns c) {
      return Campaign{
          c.integer(),
          c.text(),
          c.text(),
          c.text(),
          c.text(),
          c.text(),
          c.text(),
          c.optional_integer(),
          c.integer(),
          c.text(),
          c.text(),
          {c.integer(), c.integer(), c.integer(), c.real(), c.integer(), c.integer(), c.optional_real()},
          c.flag(),
          c.text(),
          c.optional_integer(),
          c.text(),
          c.integer(),
          c.integer(),
          c.integer(),
          c.integer(),
          c.text(),
          c.integer(),
          c.real(),
          c.integer(),
          c.integer(),
          c.flag(),
          c.flag(),
          c.text()};
    }};

inline std::string held_out_mark(Id campaign) { return fmt::format("held-out looks of {}", campaign); }

inline Attempt read_attempt(Columns c) {
  return {c.integer(),
          c.integer(),
          c.optional_integer(),
          c.text(),
          c.text(),
          c.text(),
          c.text(),
          c.text(),
          c.optional_integer(),
          c.text(),
          c.integer(),
          c.flag(),
          c.integer(),
          c.optional_integer(),
          c.text(),
          c.text(),
          c.text(),
          c.optional_real(),
          c.integer(),
          c.text(),
          c.flag()};
}

#define THERMITE_SELECT_ATTEMPTS(hypothesis)                  \
  "SELECT id, campaign, parent, kind, title, " hypothesis     \
  ", author, commit_id, repeats, state, tries, is_approved, " \
  "created_ms, ruling, verdict, reason, machine, gain, judged_ms, withdrawn, is_undone FROM attempts t"
inline constexpr Table<Attempt> kAttempts{"attempt", THERMITE_SELECT_ATTEMPTS("hypothesis"), read_attempt};
inline constexpr Table<Attempt> kListedAttempts{"attempt", THERMITE_SELECT_ATTEMPTS("''"), read_attempt};
#undef THERMITE_SELECT_ATTEMPTS

inline constexpr Table<Ruling> kRulings{
    "ruling",
    "SELECT id, campaign, attempt, champion, commit_id, tree, artifacts, verdict, reason, machine, held_out, "
    "time_ms, epoch, gain FROM rulings t",
    [](Columns c) {
      return Ruling{c.integer(), c.integer(),      c.optional_integer(),
                    c.text(),    c.text(),         c.text(),
                    c.text(),    c.text(),         c.text(),
                    c.text(),    c.flag(),         c.integer(),
                    c.integer(), c.optional_real()};
    }};

inline constexpr Table<Token> kTokens{
    "token", "SELECT id, name, role, campaign, hash, created_ms, revoked_ms FROM tokens t", [](Columns c) {
      return Token{c.integer(),         c.text(), c.text(), c.optional_integer(), c.text(), c.integer(),
                   c.optional_integer()};
    }};

inline constexpr Table<Event> kEvents{
    "event", "SELECT id, time_ms, campaign, attempt, kind, body, hash FROM events t", [](Columns c) {
      return Event{c.integer(), c.integer(), c.integer(), c.optional_integer(), c.text(), c.text(), c.text()};
    }};

template <typename Record>
std::optional<Record> first_of(std::vector<Record> records) {
  return records.empty() ? std::nullopt : std::optional(std::move(records.front()));
}

}  // namespace thermite::ledger
