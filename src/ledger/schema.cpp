#include "ledger/schema.hpp"

#include <array>

#include "base/error.hpp"

namespace thermite::ledger {
namespace {

constexpr std::int64_t kApplicationId = 0x54484d54;  // "THMT"

// `events` is the record: each change appends one, in the same transaction, and each event's hash covers the
// one before. The other tables are the present state, shaped for reading; `verify` holds them to the events.
// Git has the code, and the ledger names its commits; where a git reference disagrees, the ledger is right.
// Ids never repeat (AUTOINCREMENT), so they can serve as cursors. Times are Unix milliseconds.
constexpr auto kMigrations = std::to_array<const char*>({R"sql(
CREATE TABLE campaigns (
  id               INTEGER PRIMARY KEY AUTOINCREMENT,
  name             TEXT NOT NULL,
  goal             TEXT NOT NULL,
  kit              TEXT NOT NULL,  -- its hash
  repository       TEXT NOT NULL,  -- a folder under repositories/
  baseline         TEXT NOT NULL,
  champion         TEXT NOT NULL,
  champion_attempt INTEGER REFERENCES attempts (id),
  blocked_by       TEXT NOT NULL DEFAULT '',
  created_ms       INTEGER NOT NULL
) STRICT;

CREATE TABLE attempts (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign   INTEGER NOT NULL REFERENCES campaigns (id),
  parent     INTEGER REFERENCES attempts (id),  -- NULL: the baseline
  kind       TEXT NOT NULL,
  title      TEXT NOT NULL,
  hypothesis TEXT NOT NULL,
  author     TEXT NOT NULL,
  commit_id  TEXT NOT NULL,  -- empty for a finding, or a patch that did not apply
  state      TEXT NOT NULL,
  tries      INTEGER NOT NULL DEFAULT 0,
  ruling     INTEGER REFERENCES rulings (id),  -- the final one
  created_ms INTEGER NOT NULL
) STRICT;
CREATE INDEX attempts_by_campaign ON attempts (campaign, id);
CREATE INDEX unfinished_attempts ON attempts (campaign, id) WHERE state <> 'done';

-- One for each time the judge answered, retries and superseded wins included.
CREATE TABLE rulings (
  id        INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign  INTEGER NOT NULL REFERENCES campaigns (id),
  attempt   INTEGER REFERENCES attempts (id),  -- NULL: about the champion itself
  champion  TEXT NOT NULL,
  commit_id TEXT NOT NULL,  -- as judged, so after any merge
  tree      TEXT NOT NULL,
  artifacts TEXT NOT NULL,
  verdict   TEXT NOT NULL,
  reason    TEXT NOT NULL,
  machine   TEXT NOT NULL,
  held_out  INTEGER NOT NULL,
  time_ms   INTEGER NOT NULL
) STRICT;
CREATE INDEX rulings_by_champion ON rulings (campaign, champion, tree);
CREATE INDEX rulings_by_attempt ON rulings (attempt);
CREATE INDEX held_out_rulings ON rulings (campaign) WHERE held_out;

-- Apart from rulings, so that listing them reads no bulk.
CREATE TABLE evidence (
  ruling INTEGER PRIMARY KEY REFERENCES rulings (id),
  json   TEXT NOT NULL
) STRICT;

CREATE TABLE logs (
  ruling     INTEGER NOT NULL REFERENCES rulings (id),
  name       TEXT NOT NULL,
  is_private INTEGER NOT NULL,
  text       TEXT NOT NULL
) STRICT;
CREATE INDEX logs_by_ruling ON logs (ruling);

-- For each metric, the champion that was best at it, where that is not the present one.
CREATE TABLE best_champions (
  campaign  INTEGER NOT NULL REFERENCES campaigns (id),
  metric    TEXT NOT NULL,
  commit_id TEXT NOT NULL,
  PRIMARY KEY (campaign, metric)
) STRICT;

CREATE TABLE calibrations (
  campaign INTEGER NOT NULL REFERENCES campaigns (id),
  machine  TEXT NOT NULL,
  json     TEXT NOT NULL,
  PRIMARY KEY (campaign, machine)
) STRICT;

CREATE TABLE events (
  id       INTEGER PRIMARY KEY AUTOINCREMENT,
  time_ms  INTEGER NOT NULL,
  campaign INTEGER NOT NULL,
  attempt  INTEGER,
  kind     TEXT NOT NULL,
  body     TEXT NOT NULL,  -- JSON
  hash     TEXT NOT NULL
) STRICT;
CREATE TRIGGER events_are_never_changed BEFORE UPDATE ON events
  BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_are_never_deleted BEFORE DELETE ON events
  BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
)sql"});

std::size_t format_of(const Database& database, const fs::path& file, std::size_t newest_known) {
  const bool is_empty = database.query_integer("SELECT count(*) FROM sqlite_schema") == 0;
  if (!is_empty && database.query_integer("PRAGMA application_id") != kApplicationId) {
    throw BadInput("{} is not a Thermite ledger", file.native());
  }
  const auto format = static_cast<std::size_t>(database.query_integer("PRAGMA user_version").value_or(0));
  if (format > newest_known) {
    throw BadInput("{} has format {}, and this Thermite knows only up to {}; use a newer one", file.native(),
                   format, newest_known);
  }
  return format;
}

}  // namespace

std::span<const char* const> migrations() { return kMigrations; }

void migrate(Database& database, const fs::path& file, std::span<const char* const> steps) {
  std::size_t format = format_of(database, file, steps.size());
  const std::string copy = fmt::format("{}.format-{}", file.native(), format);
  if (format > 0 && format < steps.size() && !fs::exists(copy)) {
    const std::string draft = copy + ".part";
    fs::remove(draft);
    database.execute("VACUUM INTO ?", {draft});
    fs::rename(draft, copy);
  }
  for (; format < steps.size(); ++format) {
    Transaction transaction(database);
    database.run_script(steps[format]);
    database.run_script(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, format + 1));
    transaction.commit();
  }
}

void require_current_format(const Database& database, const fs::path& file) {
  if (format_of(database, file, kMigrations.size()) < kMigrations.size()) {
    throw BadInput("{} has an older format; `thermited run --data` upgrades it", file.native());
  }
}

}  // namespace thermite::ledger
