#include <array>

#include "base/error.hpp"
#include "ledger/ledger.hpp"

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
  repository       TEXT NOT NULL,  -- a folder under repositories/
  baseline         TEXT NOT NULL,
  start            TEXT NOT NULL,
  forked_from      INTEGER REFERENCES campaigns (id),
  created_ms       INTEGER NOT NULL,
  -- Its settings, which are stored in the transaction that adds it.
  name             TEXT,
  goal             TEXT,
  kit              TEXT,  -- its hash
  epoch            INTEGER,
  state            TEXT,
  state_reason     TEXT,
  most_attempts    INTEGER,
  most_seconds     INTEGER,
  most_fruitless   INTEGER,
  most_dollars     REAL,
  most_tokens      INTEGER,
  most_working_seconds INTEGER,
  target           REAL,
  most_ideas       INTEGER,
  needs_approval   INTEGER,
  repaired         TEXT,
  is_private       INTEGER,
  -- How far it has come.
  champion         TEXT NOT NULL,
  champion_attempt INTEGER REFERENCES attempts (id),
  blocked_by       TEXT NOT NULL DEFAULT '',
  judging_ms       INTEGER NOT NULL DEFAULT 0,
  judged           INTEGER NOT NULL DEFAULT 0,
  fruitless        INTEGER NOT NULL DEFAULT 0,
  dollars          REAL NOT NULL DEFAULT 0,
  tokens           INTEGER NOT NULL DEFAULT 0,
  working_ms       INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE attempts (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign     INTEGER NOT NULL REFERENCES campaigns (id),
  parent       INTEGER REFERENCES attempts (id),  -- NULL: the first champion
  repeats      INTEGER REFERENCES attempts (id),
  kind         TEXT NOT NULL,
  title        TEXT NOT NULL,
  author       TEXT NOT NULL,
  commit_id    TEXT NOT NULL,  -- empty for a finding, or a patch that did not apply
  state        TEXT NOT NULL,
  priority     INTEGER NOT NULL DEFAULT 0,
  tries        INTEGER NOT NULL DEFAULT 0,
  is_approved  INTEGER NOT NULL DEFAULT 0,
  ruling       INTEGER REFERENCES rulings (id),  -- the final one
  verdict      TEXT NOT NULL DEFAULT '',         -- this and the next four copy the ruling's, for indexes and lists
  gain         REAL,
  reason       TEXT NOT NULL DEFAULT '',
  machine      TEXT NOT NULL DEFAULT '',
  judged_ms    INTEGER NOT NULL DEFAULT 0,
  withdrawn    TEXT NOT NULL DEFAULT '',
  is_undone    INTEGER NOT NULL DEFAULT 0,
  request_key  TEXT NOT NULL,
  request_hash TEXT NOT NULL,
  created_ms   INTEGER NOT NULL,
  hypothesis   TEXT NOT NULL  -- last, so that a list never reads it
) STRICT;
-- Each index ends in the id without saying so. Columns after an id spare a filter from reading rows.
CREATE INDEX attempts_by_campaign ON attempts (campaign);
CREATE INDEX attempts_by_verdict ON attempts (campaign, verdict);
CREATE INDEX attempts_by_author ON attempts (campaign, author);
CREATE INDEX attempts_by_author_and_verdict ON attempts (campaign, author, verdict);
CREATE INDEX attempts_by_parent ON attempts (campaign, parent, id, author, verdict, state);
CREATE INDEX attempts_by_parent_and_verdict ON attempts (campaign, parent, verdict, id, author, state);
CREATE INDEX attempts_by_gain ON attempts (campaign, gain, id, author, parent, verdict, state) WHERE gain IS NOT NULL;
CREATE INDEX attempts_by_verdict_and_gain ON attempts (campaign, verdict, gain, id, author, parent, state)
  WHERE gain IS NOT NULL;
CREATE INDEX attempts_by_commit ON attempts (substr(commit_id, 1, 8));
CREATE INDEX attempts_by_state ON attempts (campaign, state) WHERE state <> 'done';
CREATE INDEX attempts_in_queue ON attempts (campaign, priority DESC) WHERE state = 'queued';
CREATE UNIQUE INDEX attempts_by_key ON attempts (campaign, author, request_key) WHERE request_key <> '';

-- How many attempts have each verdict or, without one, each state.
CREATE TABLE tallies (
  campaign INTEGER NOT NULL,
  label    TEXT NOT NULL,
  count    INTEGER NOT NULL,
  PRIMARY KEY (campaign, label)
) STRICT, WITHOUT ROWID;

-- A row's number is the campaign's id in the top bits and the attempt's in the low 40, so a campaign is a range.
CREATE VIRTUAL TABLE attempt_words USING fts5 (
  title, hypothesis, basis, content = '', columnsize = 0, tokenize = 'porter unicode61');

-- What each kind of attempt rests on.
CREATE TABLE bases (kind TEXT PRIMARY KEY, basis TEXT NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO bases VALUES ('change', 'measured'), ('clean_up', 'measured'), ('repair', 'measured'), ('audit', 'measured'),
  ('claim', 'quoted'), ('finding', 'opinion'), ('imported', 'opinion');
-- The knowledge base. It is a view, so an entry cannot outlive its evidence.
CREATE VIEW knowledge AS
  SELECT a.id, a.campaign,
         CASE WHEN a.kind = 'claim' THEN 'claim'
              WHEN a.verdict NOT IN ('promoted', 'finding') OR r.status <> 'keep' OR t.outcome = 'not_real' THEN 'failure'
              ELSE 'finding' END AS kind,
         b.basis, a.title, coalesce((SELECT 'In a model''s opinion, the quote does not support it. ' FROM claims
                                     WHERE id = a.id AND support = 'unsupported'), '')
           || iif(a.kind IN ('finding', 'claim'), a.hypothesis, a.reason) AS text,
         iif(a.kind = 'finding', a.parent, NULL) AS about, iif(b.basis = 'measured', a.machine, '') AS machine, a.judged_ms
  FROM attempts a CROSS JOIN bases b ON b.kind = a.kind LEFT JOIN imported_runs r ON r.id = a.id
    LEFT JOIN imported_runs t ON t.audit = a.id
  WHERE (a.kind <> 'audit' OR t.outcome IN ('real', 'not_real')) AND a.withdrawn = '' AND NOT a.is_undone
    AND a.verdict NOT IN ('', 'error', 'duplicate', 'unchanged', 'conflict', 'forbidden', 'inconclusive')
    AND (a.kind <> 'claim' OR a.verdict = 'finding')
    AND NOT (a.kind = 'finding' AND EXISTS (SELECT 1 FROM attempts p WHERE p.id = a.parent AND p.is_undone))
    AND NOT EXISTS (SELECT 1 FROM attempts u WHERE u.id = r.audit AND r.outcome IN ('real', 'not_real') AND u.withdrawn = '');
CREATE TRIGGER attempt_added AFTER INSERT ON attempts BEGIN
  INSERT INTO tallies VALUES (new.campaign, new.state, 1) ON CONFLICT DO UPDATE SET count = count + 1;
  INSERT INTO attempt_words (rowid, title, hypothesis, basis)
    VALUES ((new.campaign << 40) + new.id, new.title, new.hypothesis, (SELECT 'basis0' || basis FROM bases WHERE kind = new.kind));
END;
CREATE TRIGGER attempt_moved AFTER UPDATE OF state ON attempts WHEN old.state <> new.state BEGIN
  UPDATE tallies SET count = count - 1 WHERE campaign = old.campaign AND label = old.state;
  INSERT INTO tallies VALUES (new.campaign, iif(new.state = 'done', new.verdict, new.state), 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
END;

-- Numbers each campaign's verdicts from 1, so that a chart can take every k-th without reading the rest.
CREATE TABLE verdict_order (
  campaign INTEGER NOT NULL,
  number   INTEGER NOT NULL,
  attempt  INTEGER NOT NULL,
  is_win   INTEGER NOT NULL,
  PRIMARY KEY (campaign, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX wins_in_order ON verdict_order (campaign, number, attempt) WHERE is_win;
CREATE TRIGGER attempt_decided AFTER UPDATE OF state ON attempts
  WHEN new.state = 'done' AND old.state <> 'done' AND new.verdict <> 'finding' BEGIN
  INSERT INTO verdict_order SELECT new.campaign, coalesce(max(number), 0) + 1, new.id, new.verdict = 'promoted'
    FROM verdict_order WHERE campaign = new.campaign;
END;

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
  time_ms   INTEGER NOT NULL,
  epoch     INTEGER NOT NULL,
  gain      REAL
) STRICT;
CREATE INDEX rulings_by_champion ON rulings (campaign, champion, tree);
CREATE INDEX rulings_by_attempt ON rulings (attempt, campaign);


-- Apart from rulings, so that listing them reads no bulk.
CREATE TABLE evidence (
  ruling  INTEGER PRIMARY KEY REFERENCES rulings (id),
  summary TEXT NOT NULL,
  json    TEXT NOT NULL
) STRICT;

CREATE TABLE logs (
  ruling     INTEGER NOT NULL REFERENCES rulings (id),
  name       TEXT NOT NULL,
  is_private INTEGER NOT NULL,
  text       TEXT NOT NULL
) STRICT;
CREATE INDEX logs_by_ruling ON logs (ruling);

-- Small numbers that the daemon remembers, such as how far each webhook has come.
CREATE TABLE marks (
  name  TEXT PRIMARY KEY,
  value INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TRIGGER log_added AFTER INSERT ON logs BEGIN
  INSERT INTO marks VALUES ('log bytes', length(CAST(new.text AS BLOB)))
    ON CONFLICT DO UPDATE SET value = value + excluded.value;
END;
CREATE TRIGGER log_removed AFTER DELETE ON logs BEGIN
  UPDATE marks SET value = value - length(CAST(old.text AS BLOB)) WHERE name = 'log bytes';
END;

-- The champions that still stand, the newest last. A rollback removes rows; the events keep them.
CREATE TABLE champions (
  id        INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign  INTEGER NOT NULL REFERENCES campaigns (id),
  attempt   INTEGER REFERENCES attempts (id),  -- NULL: the first
  best      TEXT NOT NULL  -- JSON: for each metric, the champion that was best at it, where that is another
) STRICT;
CREATE INDEX champions_by_campaign ON champions (campaign);

CREATE TABLE tokens (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  name       TEXT NOT NULL,
  role       TEXT NOT NULL,
  campaign   INTEGER REFERENCES campaigns (id),
  hash       TEXT NOT NULL UNIQUE,
  created_ms INTEGER NOT NULL,
  revoked_ms INTEGER
) STRICT;

-- Browsers that act as a token.
CREATE TABLE sign_ins (
  hash       TEXT PRIMARY KEY,
  token      INTEGER NOT NULL REFERENCES tokens (id),
  expires_ms INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE calibrations (
  campaign INTEGER NOT NULL REFERENCES campaigns (id),
  machine  TEXT NOT NULL,  -- with its device
  json     TEXT NOT NULL,
  PRIMARY KEY (campaign, machine)
) STRICT;
CREATE INDEX calibrations_by_machine ON calibrations (machine);

-- machine_records.hpp says what these three hold.
CREATE TABLE machines (
  id               INTEGER PRIMARY KEY AUTOINCREMENT,
  name             TEXT NOT NULL UNIQUE,
  kind             TEXT NOT NULL,
  site             TEXT NOT NULL,
  state            TEXT NOT NULL,
  deadline_ms      INTEGER NOT NULL,
  most_rigs        INTEGER NOT NULL,
  idle_seconds     INTEGER NOT NULL,
  dollars_per_hour REAL NOT NULL,
  dollars_per_kwh  REAL NOT NULL,
  most_dollars     REAL,
  dollars          REAL NOT NULL,
  devices          TEXT NOT NULL,
  created_ms       INTEGER NOT NULL
) STRICT;

CREATE TABLE rigs (
  id               INTEGER PRIMARY KEY AUTOINCREMENT,
  machine          INTEGER NOT NULL REFERENCES machines (id),
  name             TEXT NOT NULL UNIQUE,
  token            INTEGER NOT NULL REFERENCES tokens (id),
  dollars_per_hour REAL NOT NULL,
  started_ms       INTEGER NOT NULL,
  charged_ms       INTEGER NOT NULL,
  ended_ms         INTEGER NOT NULL
) STRICT;
CREATE INDEX open_rigs ON rigs (machine) WHERE ended_ms = 0;

CREATE TABLE machine_uses (
  id                  INTEGER PRIMARY KEY,
  campaign            INTEGER NOT NULL REFERENCES campaigns (id),
  machine             TEXT NOT NULL,
  jobs                INTEGER NOT NULL,
  seconds             REAL NOT NULL,
  joules              REAL NOT NULL,
  estimated_joules    REAL NOT NULL,
  electricity_dollars REAL NOT NULL,
  rent_dollars        REAL NOT NULL,
  UNIQUE (campaign, machine)
) STRICT;
CREATE INDEX uses_by_machine ON machine_uses (machine);

CREATE TABLE kernel_jobs (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  kind       TEXT NOT NULL,
  device     TEXT NOT NULL,
  kernel     TEXT NOT NULL,
  model      TEXT NOT NULL,
  prompt     TEXT NOT NULL,
  tokens     INTEGER NOT NULL,
  drafts     INTEGER NOT NULL,
  author     TEXT NOT NULL,
  state      TEXT NOT NULL,
  reason     TEXT NOT NULL,
  machine    TEXT NOT NULL,
  result     TEXT NOT NULL,  -- JSON, or empty
  created_ms INTEGER NOT NULL,
  ended_ms   INTEGER NOT NULL
) STRICT;
CREATE INDEX open_kernel_jobs ON kernel_jobs (id) WHERE ended_ms = 0;

-- The agents' tables. agent_records.hpp says what their columns mean.
CREATE TABLE models (
  id                 INTEGER PRIMARY KEY AUTOINCREMENT,
  name               TEXT NOT NULL,
  api                TEXT NOT NULL,
  url                TEXT NOT NULL,
  model              TEXT NOT NULL,
  key                TEXT NOT NULL,
  key_place          TEXT NOT NULL,
  fallback           TEXT NOT NULL,
  input_price        REAL,
  output_price       REAL,
  cache_read_price   REAL,
  cache_write_price  REAL,
  context_tokens     INTEGER NOT NULL,
  most_output_tokens INTEGER NOT NULL,
  silence_seconds    INTEGER NOT NULL,
  trouble            TEXT NOT NULL,
  needs_owner        INTEGER NOT NULL,
  failures           INTEGER NOT NULL,
  not_before_ms      INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX models_by_name ON models (name);

CREATE TABLE lanes (
  id                   INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign             INTEGER NOT NULL REFERENCES campaigns (id),
  role                 TEXT NOT NULL,
  runtime              TEXT NOT NULL,
  command              TEXT NOT NULL,
  model                TEXT NOT NULL,
  hosts                TEXT NOT NULL,
  state                TEXT NOT NULL,
  brief_tokens         INTEGER NOT NULL,
  most_session_seconds INTEGER NOT NULL,
  most_silence_seconds INTEGER NOT NULL,
  most_memory_mib      INTEGER NOT NULL,
  most_disk_mib        INTEGER NOT NULL,
  audit_above          REAL NOT NULL,
  created_ms           INTEGER NOT NULL,
  activity             TEXT NOT NULL,
  session              INTEGER REFERENCES sessions (id),
  idea                 INTEGER REFERENCES ideas (id),
  awaited              INTEGER REFERENCES attempts (id),
  draft                TEXT NOT NULL,
  failures             INTEGER NOT NULL,
  misses               INTEGER NOT NULL,
  not_before_ms        INTEGER NOT NULL,
  seen                 INTEGER NOT NULL,
  sessions             INTEGER NOT NULL,
  usual_tokens         REAL NOT NULL
) STRICT;
CREATE INDEX lanes_in_use ON lanes (campaign) WHERE state <> 'removed';

CREATE TABLE sessions (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign    INTEGER NOT NULL REFERENCES campaigns (id),
  lane        INTEGER NOT NULL REFERENCES lanes (id),
  role        TEXT NOT NULL,
  runtime     TEXT NOT NULL,
  model       TEXT NOT NULL,
  task        TEXT NOT NULL,
  base        TEXT NOT NULL,
  parent      INTEGER REFERENCES attempts (id),
  idea        INTEGER REFERENCES ideas (id),
  attempt     INTEGER REFERENCES attempts (id),
  outcome     TEXT NOT NULL,
  detail      TEXT NOT NULL,
  keeps_edits INTEGER NOT NULL,
  is_suspect  INTEGER NOT NULL,
  was_warned  INTEGER NOT NULL,
  started_ms  INTEGER NOT NULL,
  ended_ms    INTEGER NOT NULL,
  calls       INTEGER NOT NULL,
  input       INTEGER NOT NULL,
  output      INTEGER NOT NULL,
  cache_read  INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  dollars     REAL NOT NULL
) STRICT;
CREATE INDEX sessions_by_campaign ON sessions (campaign);
CREATE INDEX sessions_by_lane ON sessions (lane);
CREATE INDEX sessions_by_attempt ON sessions (attempt);
CREATE INDEX sessions_under_way ON sessions (ended_ms) WHERE ended_ms = 0;

CREATE TABLE spendings (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign    INTEGER NOT NULL REFERENCES campaigns (id),
  role        TEXT NOT NULL,
  model       TEXT NOT NULL,
  calls       INTEGER NOT NULL,
  input       INTEGER NOT NULL,
  output      INTEGER NOT NULL,
  cache_read  INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  dollars     REAL NOT NULL
) STRICT;
CREATE UNIQUE INDEX spendings_by_use ON spendings (campaign, role, model);

CREATE TABLE ideas (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign   INTEGER NOT NULL REFERENCES campaigns (id),
  title      TEXT NOT NULL,
  detail     TEXT NOT NULL,
  key        TEXT NOT NULL,
  author     TEXT NOT NULL,
  state      TEXT NOT NULL,
  priority   INTEGER NOT NULL,
  first      INTEGER REFERENCES attempts (id),
  second     INTEGER REFERENCES attempts (id),
  lane       INTEGER REFERENCES lanes (id),
  attempt    INTEGER REFERENCES attempts (id),
  tries      INTEGER NOT NULL,
  created_ms INTEGER NOT NULL
) STRICT;
CREATE INDEX ideas_by_campaign ON ideas (campaign);
CREATE INDEX ideas_by_state ON ideas (campaign, state);
CREATE INDEX ideas_by_key ON ideas (campaign, key);

CREATE TABLE instructions (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign   INTEGER NOT NULL REFERENCES campaigns (id),
  lane       INTEGER REFERENCES lanes (id),
  kind       TEXT NOT NULL,
  text       TEXT NOT NULL,
  author     TEXT NOT NULL,
  cause      TEXT NOT NULL,
  effect     TEXT NOT NULL,
  in_force   INTEGER NOT NULL,
  session    INTEGER REFERENCES sessions (id),
  created_ms INTEGER NOT NULL
) STRICT;
CREATE INDEX instructions_by_campaign ON instructions (campaign);
CREATE INDEX instructions_in_force ON instructions (campaign, in_force);

CREATE TABLE notes (
  id       INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign INTEGER NOT NULL REFERENCES campaigns (id),
  lane     INTEGER NOT NULL REFERENCES lanes (id),
  text     TEXT NOT NULL
) STRICT;
CREATE INDEX notes_by_lane ON notes (lane);

CREATE TABLE alerts (
  id       INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign INTEGER NOT NULL REFERENCES campaigns (id),
  text     TEXT NOT NULL,
  is_open  INTEGER NOT NULL,
  session  INTEGER REFERENCES sessions (id)
) STRICT;
CREATE INDEX alerts_by_state ON alerts (campaign, is_open);

CREATE TABLE audits (
  id       INTEGER PRIMARY KEY REFERENCES attempts (id),
  campaign INTEGER NOT NULL REFERENCES campaigns (id),
  state    TEXT NOT NULL,
  cause    TEXT NOT NULL,
  reason   TEXT NOT NULL,
  session  INTEGER REFERENCES sessions (id),
  tries    INTEGER NOT NULL
) STRICT;
CREATE INDEX audits_by_state ON audits (campaign, state);

-- knowledge_records.hpp says what the columns of the tables below mean.
CREATE TABLE imported_runs (
  id       INTEGER PRIMARY KEY REFERENCES attempts (id),
  campaign INTEGER NOT NULL REFERENCES campaigns (id),
  key      TEXT NOT NULL,
  status   TEXT NOT NULL,
  revision TEXT NOT NULL,
  metric   TEXT NOT NULL,
  value    REAL,
  audit    INTEGER REFERENCES attempts (id),
  outcome  TEXT NOT NULL,
  remark   TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX imported_runs_by_key ON imported_runs (key, campaign);
CREATE INDEX imported_runs_by_audit ON imported_runs (audit);
CREATE INDEX imported_runs_by_campaign ON imported_runs (campaign);

CREATE TABLE snapshots (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign   INTEGER NOT NULL REFERENCES campaigns (id),
  source     TEXT NOT NULL,
  found_at   TEXT NOT NULL,
  format     TEXT NOT NULL,
  sha256     TEXT NOT NULL,
  created_ms INTEGER NOT NULL
) STRICT;
CREATE INDEX snapshots_by_source ON snapshots (campaign, source);
CREATE TABLE snapshot_contents (
  snapshot INTEGER PRIMARY KEY REFERENCES snapshots (id),
  text     TEXT NOT NULL,
  original BLOB NOT NULL
) STRICT;

CREATE TABLE questions (
  id       INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign INTEGER NOT NULL REFERENCES campaigns (id),
  text     TEXT NOT NULL,
  author   TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX questions_by_text ON questions (campaign, text);

CREATE TABLE claims (
  id          INTEGER PRIMARY KEY REFERENCES attempts (id),
  campaign    INTEGER NOT NULL REFERENCES campaigns (id),
  snapshot    INTEGER NOT NULL REFERENCES snapshots (id),
  question    INTEGER REFERENCES questions (id),
  contradicts INTEGER REFERENCES claims (id),
  key         TEXT NOT NULL,
  quote       TEXT NOT NULL,
  context     TEXT NOT NULL,
  support     TEXT NOT NULL,
  opinion     TEXT NOT NULL,
  reviewer    TEXT NOT NULL,
  session     INTEGER REFERENCES sessions (id),
  tries       INTEGER NOT NULL
) STRICT;
CREATE INDEX claims_by_campaign ON claims (campaign);
CREATE INDEX claims_by_key ON claims (campaign, key);
CREATE INDEX claims_by_question ON claims (question);
CREATE INDEX claims_to_review ON claims (campaign, tries) WHERE support = '';

CREATE TABLE events (
  id       INTEGER PRIMARY KEY AUTOINCREMENT,
  time_ms  INTEGER NOT NULL,
  campaign INTEGER NOT NULL,
  attempt  INTEGER,
  kind     TEXT NOT NULL,
  body     TEXT NOT NULL,  -- JSON
  hash     TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_campaign ON events (campaign);
CREATE TRIGGER events_are_never_changed BEFORE UPDATE ON events
  BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_are_never_deleted BEFORE DELETE ON events
  BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
)sql",
                                                         R"sql(
ALTER TABLE campaigns ADD COLUMN is_shared INTEGER NOT NULL DEFAULT 0;
ALTER TABLE campaigns ADD COLUMN project TEXT NOT NULL DEFAULT '';  -- campaign/projects.cpp fills it in
ALTER TABLE campaigns ADD COLUMN most_wins INTEGER NOT NULL DEFAULT 0;
CREATE INDEX withdrawn_attempts ON attempts (campaign) WHERE withdrawn <> '';
-- Zero now stands for the usual limit, which follows the context.
UPDATE models SET most_output_tokens = 0 WHERE most_output_tokens = min(16000, context_tokens / 4);
CREATE TABLE weighings (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign   INTEGER NOT NULL REFERENCES campaigns (id),
  champion   TEXT NOT NULL,
  epoch      INTEGER NOT NULL,
  state      TEXT NOT NULL,
  smallest   TEXT NOT NULL,
  created_ms INTEGER NOT NULL,
  ended_ms   INTEGER NOT NULL,
  report     TEXT NOT NULL  -- JSON
) STRICT;
CREATE INDEX weighings_by_campaign ON weighings (campaign);
-- An auditor could release these, and they were judged before any win could need the owner's review.
UPDATE attempts SET state = 'queued', gain = NULL, reason = ''
  WHERE state = 'held' AND id IN (SELECT id FROM audits WHERE state = 'waiting');

ALTER TABLE attempts ADD COLUMN undo_reason TEXT NOT NULL DEFAULT '';
-- A win was undone by the first rollback after its promotion that went to an earlier win, or to none.
WITH moves AS MATERIALIZED (SELECT id, campaign, attempt, kind, body FROM events
                            WHERE kind IN ('champion.promoted', 'champion.rolled_back'))
UPDATE attempts SET undo_reason = coalesce((
  SELECT json_extract(back.body, '$.reason') FROM moves won JOIN moves back ON back.campaign = won.campaign AND back.id > won.id
  WHERE won.kind = 'champion.promoted' AND won.attempt = attempts.id AND back.kind = 'champion.rolled_back'
    AND coalesce((SELECT kept.ruling FROM attempts kept WHERE kept.id = back.attempt), 0) < attempts.ruling
  ORDER BY back.id LIMIT 1), '') WHERE is_undone;

-- Each time that a campaign took its project's new commits as its baseline.
CREATE TABLE follows (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign     INTEGER NOT NULL REFERENCES campaigns (id),
  project      TEXT NOT NULL,  -- a folder or a URL
  commit_id    TEXT NOT NULL,  -- the project's own
  old_baseline TEXT NOT NULL,
  old_champion TEXT NOT NULL,
  created_ms   INTEGER NOT NULL
) STRICT;
CREATE INDEX follows_by_campaign ON follows (campaign);
-- The wins that it found, in their order.
CREATE TABLE carries (
  id      INTEGER PRIMARY KEY AUTOINCREMENT,
  follow  INTEGER NOT NULL REFERENCES follows (id),
  win     INTEGER NOT NULL REFERENCES attempts (id),
  attempt INTEGER REFERENCES attempts (id)  -- that judges it again; NULL if the project has it already
) STRICT;
CREATE INDEX carries_by_follow ON carries (follow);
CREATE INDEX carries_by_win ON carries (win);
-- Following marks the old wins as undone, but what was learnt from them stays.
DROP VIEW knowledge;
CREATE VIEW knowledge AS
  SELECT a.id, a.campaign,
         CASE WHEN a.kind = 'claim' THEN 'claim'
              WHEN a.verdict NOT IN ('promoted', 'finding') OR r.status <> 'keep' OR t.outcome = 'not_real' THEN 'failure'
              ELSE 'finding' END AS kind,
         b.basis, a.title, coalesce((SELECT 'In a model''s opinion, the quote does not support it. ' FROM claims
                                     WHERE id = a.id AND support = 'unsupported'), '')
           || iif(a.kind IN ('finding', 'claim'), a.hypothesis, a.reason) AS text,
         iif(a.kind = 'finding', a.parent, NULL) AS about, iif(b.basis = 'measured', a.machine, '') AS machine, a.judged_ms
  FROM attempts a CROSS JOIN bases b ON b.kind = a.kind LEFT JOIN imported_runs r ON r.id = a.id
    LEFT JOIN imported_runs t ON t.audit = a.id
  WHERE (a.kind <> 'audit' OR t.outcome IN ('real', 'not_real')) AND a.withdrawn = ''
    AND (NOT a.is_undone OR EXISTS (SELECT 1 FROM carries c WHERE c.win = a.id AND c.attempt IS NULL))
    AND a.verdict NOT IN ('', 'error', 'duplicate', 'unchanged', 'conflict', 'forbidden', 'inconclusive')
    AND (a.kind <> 'claim' OR a.verdict = 'finding')
    AND NOT (a.kind = 'finding' AND EXISTS (SELECT 1 FROM attempts p WHERE p.id = a.parent AND p.is_undone
                                            AND NOT EXISTS (SELECT 1 FROM carries c WHERE c.win = p.id)))
    AND NOT EXISTS (SELECT 1 FROM attempts u WHERE u.id = r.audit AND r.outcome IN ('real', 'not_real') AND u.withdrawn = '');

-- An attempt without a gain now has its place in these, after all others.
DROP INDEX attempts_by_gain;
DROP INDEX attempts_by_verdict_and_gain;
CREATE INDEX attempts_by_gain ON attempts (campaign, gain, id, author, parent, verdict, state);
CREATE INDEX attempts_by_verdict_and_gain ON attempts (campaign, verdict, gain, id, author, parent, state);
CREATE INDEX attempts_by_author_and_gain ON attempts (campaign, author, gain, id, parent, verdict, state);

-- Finds a part of a word. Its rows are numbered as those of attempt_words. It takes several bytes for each
-- character, so it holds only the start of a long hypothesis.
CREATE VIRTUAL TABLE attempt_trigrams USING fts5 (text, basis, content = '', columnsize = 0, tokenize = 'trigram');
CREATE VIEW attempt_texts AS
  SELECT id, (campaign << 40) + id AS position, title || ' ' || substr(hypothesis, 1, 1000) AS text,
         (SELECT substr(basis, 1, 3) FROM bases WHERE kind = a.kind) AS basis FROM attempts a;
INSERT INTO attempt_trigrams (rowid, text, basis) SELECT position, text, basis FROM attempt_texts;
CREATE TRIGGER attempt_indexed AFTER INSERT ON attempts BEGIN
  INSERT INTO attempt_trigrams (rowid, text, basis) SELECT position, text, basis FROM attempt_texts WHERE id = new.id;
END;

-- In a goal list, lists show these in place of the gain. They copy the evidence, which a list never reads.
ALTER TABLE attempts ADD COLUMN goals_met INTEGER;
ALTER TABLE attempts ADD COLUMN goals_listed INTEGER;
CREATE VIEW goal_counts AS
  SELECT r.id, r.attempt, json_array_length(e.summary, '$.goals') AS listed,
         (SELECT count(*) FROM json_each(e.summary, '$.goals') WHERE json_extract(value, '$.candidate') = 'met') AS met
  FROM rulings r CROSS JOIN evidence e ON e.ruling = r.id
  WHERE iif(json_valid(e.summary), json_array_length(e.summary, '$.goals'), 0) > 0;
CREATE TRIGGER goals_counted AFTER UPDATE OF gain ON attempts WHEN coalesce(new.gain, old.gain) IS NOT NULL BEGIN
  UPDATE attempts SET (goals_met, goals_listed) =
    (SELECT met, listed FROM goal_counts WHERE attempt = new.id AND new.gain IS NOT NULL ORDER BY id DESC)
    WHERE id = new.id;
END;
UPDATE attempts SET gain = gain WHERE id IN (SELECT attempt FROM goal_counts);

-- Through its imitation of OpenAI's API, Ollama drops what does not fit a context that we cannot set.
-- It sets aside memory for the whole context, so the old default would push a model off its GPU.
UPDATE models SET api = 'ollama', context_tokens = iif(context_tokens = 128000, 32768, context_tokens)
  WHERE api = 'chat' AND url LIKE '%:11434/v1';

ALTER TABLE campaigns ADD COLUMN most_lines INTEGER NOT NULL DEFAULT 4;
ALTER TABLE campaigns ADD COLUMN most_combined INTEGER NOT NULL DEFAULT 8;
CREATE TABLE lines (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign   INTEGER NOT NULL REFERENCES campaigns (id),
  kind       TEXT NOT NULL,
  state      TEXT NOT NULL,
  reason     TEXT NOT NULL,
  origin     INTEGER REFERENCES attempts (id),
  tip        INTEGER REFERENCES attempts (id),
  best       REAL,
  idle       INTEGER NOT NULL,
  credit     REAL NOT NULL,
  created_ms INTEGER NOT NULL
) STRICT;
CREATE INDEX lines_by_campaign ON lines (campaign);
CREATE INDEX open_lines ON lines (campaign) WHERE state = 'open';
CREATE INDEX lines_by_origin ON lines (origin);
ALTER TABLE sessions ADD COLUMN line INTEGER REFERENCES lines (id);
ALTER TABLE sessions ADD COLUMN is_unfinished INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN reserved REAL NOT NULL DEFAULT 0;
INSERT INTO lines (campaign, kind, state, reason, idle, credit, created_ms)
  SELECT campaign, 'champion', 'open', '', 0, 0, min(started_ms) FROM sessions
  WHERE role = 'worker' AND runtime <> 'tuner' GROUP BY campaign;
UPDATE sessions SET line = (SELECT id FROM lines WHERE campaign = sessions.campaign)
  WHERE role = 'worker' AND runtime <> 'tuner';
CREATE INDEX sessions_by_line ON sessions (line);

-- Each attempt that code has tried again within another.
CREATE TABLE parts (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  combination INTEGER NOT NULL REFERENCES attempts (id),
  attempt     INTEGER NOT NULL REFERENCES attempts (id),
  is_undone   INTEGER NOT NULL  -- the combination takes it out of the champion
) STRICT;
CREATE INDEX parts_by_combination ON parts (combination);
CREATE INDEX parts_by_attempt ON parts (attempt);
CREATE TRIGGER parts_repeated AFTER INSERT ON attempts WHEN new.repeats IS NOT NULL BEGIN
  INSERT INTO parts (combination, attempt, is_undone)
    SELECT new.id, attempt, is_undone FROM parts WHERE combination = new.repeats ORDER BY id;
END;
CREATE INDEX limits_reached ON events (campaign) WHERE kind = 'campaign.limit_reached';

CREATE TABLE profiles (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  campaign   INTEGER NOT NULL REFERENCES campaigns (id),
  commit_id  TEXT NOT NULL,
  epoch      INTEGER NOT NULL,
  created_ms INTEGER NOT NULL,
  body       TEXT NOT NULL  -- JSON
) STRICT;
CREATE INDEX profiles_by_campaign ON profiles (campaign, epoch);
CREATE INDEX profiles_by_commit ON profiles (campaign, epoch, commit_id);

ALTER TABLE models ADD COLUMN gguf TEXT NOT NULL DEFAULT '';
ALTER TABLE models ADD COLUMN device TEXT NOT NULL DEFAULT '';
ALTER TABLE models ADD COLUMN conversations INTEGER NOT NULL DEFAULT 4;
ALTER TABLE models ADD COLUMN kv_cache TEXT NOT NULL DEFAULT 'f16';
)sql"});

std::size_t format_of(const Database& database, const fs::path& file, std::size_t newest_known) {
  if (database.has_tables() && database.query_integer("PRAGMA application_id") != kApplicationId) {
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
    throw BadInput("{} has an older format; `thermited serve` or `thermited run` upgrades it", file.native());
  }
}

}  // namespace thermite::ledger
