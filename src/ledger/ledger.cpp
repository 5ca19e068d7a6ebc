#include "ledger/ledger.hpp"

#include "base/error.hpp"
#include "ledger/events.hpp"
#include "ledger/schema.hpp"

namespace thermite::ledger {
namespace {

template <typename Record>
struct Table {
  const char* noun;
  std::string_view select;
  Record (*read)(const Statement&);

  std::vector<Record> where(const Database& database, std::string_view condition,
                            std::initializer_list<Value> values) const {
    std::vector<Record> records;
    for (Statement row = database.query(fmt::format("{} WHERE {}", select, condition), values); row.step();)
      records.push_back(read(row));
    return records;
  }

  Record by_id(const Database& database, Id id) const {
    std::vector<Record> found = where(database, "t.id = ?", {id});
    if (found.empty()) throw BadInput("there is no {} {}", noun, id);
    return std::move(found.front());
  }
};

constexpr Table<Campaign> kCampaigns{
    "campaign",
    "SELECT id, name, goal, kit, repository, baseline, champion, champion_attempt, blocked_by, created_ms "
    "FROM campaigns t",
    [](const Statement& row) {
      return Campaign{row.integer(0), row.text(1),   row.text(2), row.text(3),
                      row.text(4),    row.text(5),   row.text(6), row.optional_integer(7),
                      row.text(8),    row.integer(9)};
    }};

constexpr Table<Attempt> kAttempts{
    "attempt",
    "SELECT t.id, t.campaign, parent, kind, title, hypothesis, author, t.commit_id, state, tries, "
    "created_ms, ruling, "
    "verdict, reason, machine FROM attempts t LEFT JOIN rulings r ON r.id = t.ruling",
    [](const Statement& row) {
      return Attempt{row.integer(0), row.integer(1),  row.optional_integer(2),
                     row.text(3),    row.text(4),     row.text(5),
                     row.text(6),    row.text(7),     row.text(8),
                     row.integer(9), row.integer(10), row.optional_integer(11),
                     row.text(12),   row.text(13),    row.text(14)};
    }};

constexpr Table<Ruling> kRulings{"ruling",
                                 "SELECT id, campaign, attempt, champion, commit_id, tree, artifacts, "
                                 "verdict, reason, machine, held_out, time_ms FROM rulings t",
                                 [](const Statement& row) {
                                   return Ruling{
                                       row.integer(0), row.integer(1),       row.optional_integer(2),
                                       row.text(3),    row.text(4),          row.text(5),
                                       row.text(6),    row.text(7),          row.text(8),
                                       row.text(9),    row.integer(10) != 0, row.integer(11)};
                                 }};

// A failed build is left out, because the toolchain may have been mended since.
constexpr std::string_view kJudgedBuilds =
    "FROM rulings r JOIN attempts a ON a.id = r.attempt AND a.ruling = r.id "
    "WHERE r.campaign = ? AND r.champion = ? AND a.kind = ? "
    "AND r.verdict NOT IN ('error', 'build_failed', 'duplicate', 'unchanged', 'conflict')";

}  // namespace

Ledger::Ledger(const fs::path& file, Database::Access access, const Clock& clock)
    : database_(file, access), clock_(clock) {
  if (access == Database::Access::write) migrate(database_, file);
  require_current_format(database_, file);
}

void Ledger::append(Id campaign, std::optional<Id> attempt, const char* kind, std::string body) {
  append_event(database_, {0, clock_.now_ms(), campaign, attempt, kind, std::move(body)});
}

Id Ledger::add_campaign(const Campaign& campaign) {
  Transaction transaction(database_);
  const Id id = database_.insert(
      "INSERT INTO campaigns (name, goal, kit, repository, baseline, champion, created_ms) VALUES (?, ?, ?, "
      "?, ?, ?, ?)",
      {campaign.name, campaign.goal, campaign.kit, campaign.repository, campaign.baseline, campaign.baseline,
       clock_.now_ms()});
  append(id, {}, kCampaignCreated, event_body(campaign));
  transaction.commit();
  return id;
}

Campaign Ledger::campaign(Id id) const { return kCampaigns.by_id(database_, id); }

std::vector<Campaign> Ledger::campaigns() const {
  return kCampaigns.where(database_, "true ORDER BY id", {});
}

void Ledger::set_blocked(Id campaign, const std::string& reason) {
  Transaction transaction(database_);
  if (database_.execute("UPDATE campaigns SET blocked_by = ?2 WHERE id = ?1 AND blocked_by <> ?2",
                        {campaign, reason}) == 0)
    return;
  append(campaign, {}, reason.empty() ? kCampaignUnblocked : kCampaignBlocked, reason_body(reason));
  transaction.commit();
}

BestChampions Ledger::best_champions(Id campaign) const {
  BestChampions best;
  Statement row =
      database_.query("SELECT metric, commit_id FROM best_champions WHERE campaign = ?", {campaign});
  while (row.step()) best[row.text(0)] = row.text(1);
  return best;
}

std::optional<std::string> Ledger::calibration(Id campaign, const std::string& machine) const {
  Statement row = database_.query("SELECT json FROM calibrations WHERE campaign = ? AND machine = ?",
                                  {campaign, machine});
  return row.step() ? std::optional(row.text(0)) : std::nullopt;
}

void Ledger::set_calibration(Id campaign, const std::string& machine, const std::string& json) {
  database_.execute("INSERT OR REPLACE INTO calibrations VALUES (?, ?, ?)", {campaign, machine, json});
}

std::int64_t Ledger::held_out_looks(Id campaign) const {
  return database_.query_integer("SELECT count(*) FROM rulings WHERE campaign = ? AND held_out", {campaign})
      .value_or(0);
}

Id Ledger::insert_attempt(const Attempt& attempt) {
  const Id id = database_.insert(
      "INSERT INTO attempts (campaign, parent, kind, title, hypothesis, author, commit_id, state, "
      "created_ms) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, 'queued', ?)",
      {attempt.campaign, or_null(attempt.parent), attempt.kind, attempt.title, attempt.hypothesis,
       attempt.author, attempt.commit, clock_.now_ms()});
  append(attempt.campaign, id, kAttemptSubmitted, event_body(attempt));
  return id;
}

Id Ledger::add_attempt(const Attempt& attempt) {
  Transaction transaction(database_);
  const Id id = insert_attempt(attempt);
  transaction.commit();
  return id;
}

Id Ledger::add_finished_attempt(const Attempt& attempt, Ruling ruling, const Evidence& evidence) {
  Transaction transaction(database_);
  const Id id = insert_attempt(attempt);
  ruling.attempt = id;
  insert_ruling(std::move(ruling), evidence, true);
  transaction.commit();
  return id;
}

Attempt Ledger::attempt(Id id) const { return kAttempts.by_id(database_, id); }

std::vector<Attempt> Ledger::attempts(Id campaign, Id after, std::int64_t limit) const {
  return kAttempts.where(database_, "t.campaign = ? AND t.id > ? ORDER BY t.id LIMIT ?",
                         {campaign, after, limit});
}

std::vector<Attempt> Ledger::attempts_before(Id campaign, Id before, std::int64_t limit) const {
  return kAttempts.where(database_, "t.campaign = ? AND t.id < ? ORDER BY t.id DESC LIMIT ?",
                         {campaign, before, limit});
}

std::vector<Attempt> Ledger::queued_attempts(Id campaign, std::int64_t limit) const {
  // The redundant term lets SQLite use the partial index.
  return kAttempts.where(database_,
                         "t.campaign = ? AND state <> 'done' AND state = 'queued' ORDER BY t.id LIMIT ?",
                         {campaign, limit});
}

bool Ledger::has_unfinished_attempts(Id campaign) const {
  return database_.query_integer("SELECT 1 FROM attempts WHERE campaign = ? AND state <> 'done'", {campaign})
      .has_value();
}

void Ledger::set_state(Id attempt, const std::string& state, std::int64_t more_tries) {
  database_.execute("UPDATE attempts SET state = ?, tries = tries + ? WHERE id = ? AND state <> 'done'",
                    {state, more_tries, attempt});
}

void Ledger::requeue_unfinished() {
  database_.execute("UPDATE attempts SET state = 'queued' WHERE state <> 'done'");
}

Id Ledger::insert_ruling(Ruling ruling, const Evidence& evidence, bool is_final) {
  ruling.id = database_.insert("INSERT INTO rulings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                               {ruling.campaign, or_null(ruling.attempt), ruling.champion, ruling.commit,
                                ruling.tree, ruling.artifacts, ruling.verdict, ruling.reason, ruling.machine,
                                std::int64_t{ruling.held_out ? 1 : 0}, clock_.now_ms()});
  database_.execute("INSERT INTO evidence VALUES (?, ?)", {ruling.id, evidence.json});
  for (const Evidence::Log& log : evidence.logs) {
    database_.execute("INSERT INTO logs VALUES (?, ?, ?, ?)",
                      {ruling.id, log.name, std::int64_t{log.is_private ? 1 : 0}, log.text});
  }
  if (ruling.attempt &&
      database_.execute("UPDATE attempts SET state = ?, ruling = ? WHERE id = ? AND state <> 'done'",
                        {is_final ? "done" : "queued", is_final ? Value(ruling.id) : Value(nullptr),
                         *ruling.attempt}) != 1) {
    throw Error("attempt {} already has its verdict", *ruling.attempt);
  }
  append(ruling.campaign, ruling.attempt, kRulingRecorded, event_body(ruling, evidence.json, is_final));
  return ruling.id;
}

Id Ledger::note(const Ruling& ruling, const Evidence& evidence) {
  Transaction transaction(database_);
  const Id id = insert_ruling(ruling, evidence, false);
  transaction.commit();
  return id;
}

Id Ledger::settle(const Ruling& ruling, const Evidence& evidence) {
  Transaction transaction(database_);
  const Id id = insert_ruling(ruling, evidence, true);
  transaction.commit();
  return id;
}

Id Ledger::promote(const Ruling& ruling, const Evidence& evidence, const BestChampions& best) {
  Transaction transaction(database_);
  const Id id = insert_ruling(ruling, evidence, true);
  if (database_.execute(
          "UPDATE campaigns SET champion = ?, champion_attempt = ? WHERE id = ? AND champion = ?",
          {ruling.commit, or_null(ruling.attempt), ruling.campaign, ruling.champion}) != 1) {
    throw Error("the champion of campaign {} has moved since this win was measured", ruling.campaign);
  }
  database_.execute("DELETE FROM best_champions WHERE campaign = ?", {ruling.campaign});
  for (const auto& [metric, commit] : best) {
    database_.execute("INSERT INTO best_champions VALUES (?, ?, ?)", {ruling.campaign, metric, commit});
  }
  append(ruling.campaign, ruling.attempt, kChampionPromoted, promotion_body(ruling.commit, best));
  transaction.commit();
  return id;
}

Ruling Ledger::ruling(Id id) const { return kRulings.by_id(database_, id); }

std::vector<Ruling> Ledger::rulings_on(Id attempt) const {
  return kRulings.where(database_, "attempt = ? ORDER BY id", {attempt});
}

Evidence Ledger::evidence(Id ruling) const {
  Statement found = database_.query("SELECT json FROM evidence WHERE ruling = ?", {ruling});
  if (!found.step()) throw BadInput("there is no evidence for ruling {}", ruling);
  Evidence evidence{found.text(0)};
  Statement row =
      database_.query("SELECT name, text, is_private FROM logs WHERE ruling = ? ORDER BY rowid", {ruling});
  while (row.step()) evidence.logs.push_back({row.text(0), row.text(1), row.integer(2) != 0});
  return evidence;
}

std::optional<Id> Ledger::find_judged_tree(Id campaign, const std::string& champion, const std::string& kind,
                                           const std::string& tree) const {
  return database_.query_integer(fmt::format("SELECT min(a.id) {} AND r.tree = ?", kJudgedBuilds),
                                 {campaign, champion, kind, tree});
}

std::map<std::string, Id> Ledger::judged_artifacts(Id campaign, const std::string& champion,
                                                   const std::string& kind) const {
  std::map<std::string, Id> found;
  Statement row = database_.query(
      fmt::format("SELECT r.artifacts, min(a.id) {} AND r.artifacts <> '' GROUP BY 1", kJudgedBuilds),
      {campaign, champion, kind});
  while (row.step()) found[row.text(0)] = row.integer(1);
  return found;
}

std::vector<Event> Ledger::events(Id after, std::int64_t limit) const {
  return read_events(database_, after, limit);
}

}  // namespace thermite::ledger
