#include "ledger/events.hpp"

namespace thermite::ledger {

std::string Attempt::label() const {
  if (!withdrawn.empty()) return "withdrawn";
  if (is_undone) return is_carried ? "earlier baseline" : "undone";
  return is_stale ? "held, stale" : outcome();
}

const std::string& Attempt::why() const {
  if (!withdrawn.empty()) return withdrawn;
  return undo_reason.empty() ? reason : undo_reason;
}

Id Attempts::add(const Attempt& attempt, const SubmissionKey& key) {
  Transaction transaction(database_);
  Attempt added = attempt;
  SubmissionKey request = key;
  added.state = AttemptState::queued;
  added.created_ms = clock_.now_ms();
  const Id id =
      save_row(database_, Attempt::kTable,
               only(&Field::is_recorded, added.fields()) + Fields{{"campaign", added.campaign},
                                                                  {"hypothesis", added.hypothesis},
                                                                  {"state", added.state},
                                                                  {"created_ms", added.created_ms},
                                                                  {"request_key", request.key},
                                                                  {"request_hash", request.request_hash}});
  append(attempt.campaign, id, kAttemptSubmitted, event_body(attempt));
  transaction.commit();
  return id;
}

Id Attempts::add_finished(const Attempt& attempt, Ruling ruling, const Evidence& evidence,
                          const SubmissionKey& key) {
  atomically([&] {
    ruling.attempt = add(attempt, key);
    Rulings(*this).settle(ruling, evidence);
  });
  return *ruling.attempt;
}

std::optional<Id> Attempts::find_submission(Id campaign, const std::string& author,
                                            const SubmissionKey& key) const {
  Statement row = database_.query(
      "SELECT id, request_hash FROM attempts INDEXED BY attempts_by_key WHERE campaign = ? AND author = ? "
      "AND request_key = ? AND request_key <> ''",
      {campaign, author, key.key});
  if (!row.step()) return std::nullopt;
  if (row.text(1) != key.request_hash)
    throw Conflict("this idempotency key was used for another request, attempt {}", row.integer(0));
  return row.integer(0);
}

std::optional<Id> Attempts::find_with_commit(Id campaign, const std::string& commit) const {
  return database_.query_integer(
      "SELECT a.id FROM champions c JOIN attempts a ON a.id = c.attempt JOIN rulings r ON r.id = a.ruling "
      "WHERE c.campaign = ?1 AND r.commit_id = ?2 "
      "UNION ALL SELECT id FROM attempts INDEXED BY attempts_by_commit WHERE substr(commit_id, 1, 8) = "
      "substr(?2, 1, 8) AND commit_id = ?2 AND campaign = ?1",
      {campaign, commit});
}

void Attempts::set_state(Id attempt, AttemptState state, std::int64_t more_tries) {
  database_.execute(
      "UPDATE attempts SET state = ?, tries = tries + ?, gain = NULL, reason = '' WHERE id = ? AND state <> "
      "'done'",
      {state, more_tries, attempt});
}

void Attempts::requeue_unfinished() {
  database_.execute(
      "UPDATE attempts INDEXED BY attempts_by_state SET state = 'queued' WHERE state <> 'done' AND state NOT "
      "IN ('queued', 'held')");
}

void Attempts::move_to_front(Id attempt, const std::string& by) {
  atomically([&] {
    record(kAttemptMovedUp, get<Attempt>(attempt).campaign, attempt, {{"by", by}});
    database_.execute("UPDATE attempts SET priority = ? WHERE id = ?", {last_event(), attempt});
  });
}

void Attempts::approve(Id attempt, const std::string& by) {
  atomically([&] {
    database_.execute("UPDATE attempts SET is_approved = 1 WHERE id = ?", {attempt});
    record(kAttemptApproved, get<Attempt>(attempt).campaign, attempt, {{"by", by}});
  });
}

void Attempts::lapse_approval(Id attempt, const std::string& reason) {
  atomically([&] {
    if (database_.execute("UPDATE attempts SET is_approved = 0 WHERE id = ? AND is_approved", {attempt}) > 0)
      record(kApprovalLapsed, get<Attempt>(attempt).campaign, attempt, {{"reason", reason}});
  });
}

void Attempts::set_undo_reason(Id attempt, const std::string& reason) {
  database_.execute("UPDATE attempts SET undo_reason = ? WHERE id = ?", {reason, attempt});
}

void Attempts::withdraw(Id attempt, const std::string& reason, const std::string& by) {
  atomically([&] {
    const Id campaign = get<Attempt>(attempt).campaign;
    // The findings that rest on it go too, and those that rest on them.
    for (std::vector<Id> due{attempt}; !due.empty();) {
      const Id id = due.back();
      due.pop_back();
      const std::string why =
          id == attempt ? reason : fmt::format("it rests on attempt {}, which was withdrawn", attempt);
      database_.execute("UPDATE attempts SET withdrawn = ? WHERE id = ?", {why, id});
      record(kAttemptWithdrawn, campaign, id, {{"reason", why}, {"by", by}});
      for (Statement row = database_.query("SELECT id FROM attempts WHERE campaign = ? AND parent = ? AND "
                                           "kind = 'finding' AND withdrawn = ''",
                                           {campaign, id});
           row.step();)
        due.push_back(row.integer(0));
    }
  });
}

std::vector<Attempt> Attempts::refused(Id campaign) const {
  // The judge's own `forbidden` names the commit that it judged.
  return where<Attempt>(
      database_,
      "id IN (SELECT id FROM attempts INDEXED BY withdrawn_attempts WHERE campaign = ?1 AND withdrawn <> '' "
      "UNION SELECT a.id FROM attempts a CROSS JOIN rulings r ON r.id = a.ruling WHERE a.campaign = ?1 AND "
      "a.verdict = 'forbidden' AND r.commit_id = '') AND commit_id <> '' AND kind <> 'audit' ORDER BY id",
      {campaign});
}

}  // namespace thermite::ledger
