#include "campaign/holds.hpp"

#include "base/text.hpp"
#include "campaign/carries.hpp"
#include "campaign/inspection.hpp"
#include "campaign/refused_changes.hpp"
#include "campaign/whole_change.hpp"

namespace thermite::campaign {
namespace {

// Empty if there is none.
std::string cause_for_audit(const Attempt& attempt, const Judgement& win, double surprising_gain) {
  if (attempt.kind == AttemptKind::repair)
    return "it repairs the project, and its outputs become the reference";
  if (win.verdict == Verdict::needs_review) return win.review;
  if (surprising_gain == 0) return "every win is audited";
  for (const judge::MetricResult& metric : judge::for_agents(win).metrics) {
    if (metric.role == kit::MetricRole::watch) continue;
    if (metric.self_reported) return fmt::format("{} is self-reported", metric.name);
    if (metric.role != kit::MetricRole::goal || !(metric.estimate.gain >= surprising_gain)) continue;
    if (metric.name == kit::kGoalsMet)
      return fmt::format("going from {} to {} goals is surprising", metric.estimate.reference,
                         metric.estimate.candidate);
    return fmt::format("a gain of {} in {} is surprising", format_gain(metric.estimate.gain), metric.name);
  }
  return {};
}

constexpr const char* kHasGrown = "it now brings in more than when it was last held";

void reopen(Ledger& ledger, ledger::Audit& audit) {
  if (audit.state != ledger::AuditState::waiting)
    ledger.record(ledger::kAuditReopened, audit.campaign, audit.id, {{"reason", kHasGrown}});
  audit = {.id = audit.id, .campaign = audit.campaign, .cause = kHasGrown};
}

}  // namespace

bool hold_if_needed(DataFolder& data, const Case& subject, Judgement& win) {
  Ledger& ledger = data.ledger();
  const Attempt attempt = ledger.attempt(*subject.attempt);
  const std::optional<Ruling> seen = last_win(ledger, attempt.id);
  const bool is_larger = seen && has_grown(data.repository(attempt.campaign), *seen, subject);
  const Consent kept = kept_consent(data, subject);
  if ((attempt.is_approved && !is_larger) || kept.of_owner) return false;
  if (attempt.is_approved) require_review(win, "it now brings in more than was approved");
  if (win.verdict == Verdict::promoted && !ledger.campaign(attempt.campaign).needs_approval) {
    if (const std::vector<Attempt> held = held_ancestors(data, subject); !held.empty())
      require_review(win, fmt::format("it builds on attempt {}, which was held", held.front().id));
  }
  std::optional<ledger::Audit> audit = ledger.agents.find_audit(attempt.id);
  const bool is_audit_outdated = audit && is_larger;
  if (const std::optional<ledger::Lane> auditor =
          ledger.agents.find_lane(attempt.campaign, ledger::LaneRole::auditor);
      auditor && !audit && !kept.of_auditor) {
    if (std::string cause = cause_for_audit(attempt, win, auditor->audit_above); !cause.empty())
      audit = {.id = attempt.id, .campaign = attempt.campaign, .cause = std::move(cause)};
  }
  if (win.verdict == Verdict::promoted && !ledger.campaign(attempt.campaign).needs_approval &&
      (!audit || (audit->state == ledger::AuditState::cleared && !is_audit_outdated)))
    return false;
  ledger.atomically([&] {
    ledger.attempts.lapse_approval(attempt.id, kHasGrown);
    if (is_audit_outdated) reopen(ledger, *audit);
    if (audit) ledger.save(*audit);
    data.hold(subject, win);
  });
  return true;
}

void end_unjudged(DataFolder& data, Id attempt, Verdict verdict, std::string reason) {
  const Ledger& ledger = data.ledger();
  const std::optional<Ruling> win = last_win(ledger, attempt);
  if (!win) {
    const Campaign campaign = ledger.campaign(ledger.attempt(attempt).campaign);
    return data.settle({campaign.id, attempt, campaign.champion, "", campaign.epoch},
                       without_judge(verdict, std::move(reason)));
  }
  Judgement measured = read_judgement(ledger, win->id);
  measured.verdict = verdict;
  measured.reason = std::move(reason);
  data.settle({win->campaign, attempt, win->champion, "", win->epoch, win->machine}, measured, true);
}

std::string describe_carrier(Id carrier) {
  return fmt::format("the champion holds this change already, through attempt {}", carrier);
}

void settle_with_ancestors(DataFolder& data, const Case& subject, const Judgement& judgement, bool was_held) {
  data.settle(subject, judgement, was_held, [&] {
    for (const Attempt& held : held_ancestors(data, {subject.campaign, {}, subject.champion, subject.commit}))
      end_unjudged(data, held.id, Verdict::unchanged, describe_carrier(*subject.attempt));
  });
}

Judgement as_approved(Judgement win) {
  if (win.verdict != Verdict::needs_review) return win;
  win.verdict = Verdict::promoted;
  win.reason = replace_all(win.reason, judge::kReviewLead,
                           "; the owner approved it after a review, which it needed because ");
  return win;
}

void release(DataFolder& data, Id attempt, const std::function<void()>& allow) {
  Ledger& ledger = data.ledger();
  const Ruling win = ledger.rulings.on(attempt).back();
  const Campaign campaign = ledger.campaign(win.campaign);
  // What allows it lasts, so a crash between these two steps costs only a second measurement.
  ledger.atomically([&] {
    allow();
    ledger.attempts.set_state(attempt, AttemptState::queued, -1);
  });
  if (win.champion == campaign.champion && win.epoch == campaign.epoch) {
    const Case subject{campaign.id, attempt, win.champion, win.commit, win.epoch, win.machine};
    return settle_with_ancestors(data, subject, as_approved(read_judgement(ledger, win.id)), true);
  }
  // While wins are carried over, the champion is not whole, and a conflict means nothing.
  if (ledger.champions.next_carry(campaign.id)) return;
  // Not left to the queue, so that whoever released it is told.
  const repo::Merge merge =
      data.repository(campaign.id).merge(campaign.champion, ledger.attempt(attempt).commit);
  if (merge.commit.empty()) end_unjudged(data, attempt, Verdict::conflict, describe_conflict(merge));
}

void conclude_audit(DataFolder& data, Id attempt, bool objects, const std::string& reason,
                    const std::string& by, std::optional<Id> session) {
  Ledger& ledger = data.ledger();
  std::optional<ledger::Audit> audit = ledger.agents.find_audit(attempt);
  if (!audit || audit->state != ledger::AuditState::waiting ||
      ledger.attempt(attempt).state != AttemptState::held || (session && audit->session != session))
    throw Conflict("attempt {} is not waiting for an audit", attempt);
  audit->state = objects ? ledger::AuditState::objected : ledger::AuditState::cleared;
  audit->reason = one_line(reason, 1000);
  const auto record = [&] {
    ledger.save(*audit);
    ledger.record(ledger::kAuditConcluded, audit->campaign, attempt,
                  {{"state", name_of(audit->state)}, {"reason", audit->reason}, {"by", by}});
  };
  // The owner may have refused its twin while it waited.
  const Ruling win = ledger.rulings.on(attempt).back();
  const Case subject{win.campaign, attempt, win.champion, win.commit};
  const bool awaits_owner =
      ledger.campaign(win.campaign).needs_approval || win.verdict == Verdict::needs_review ||
      !find_refused_change(data, subject).empty() || !held_ancestors(data, subject).empty();
  objects || awaits_owner ? ledger.atomically(record) : release(data, attempt, record);
}

}  // namespace thermite::campaign
