// The scheduler's second half: what follows from a rig's answer.

#include <algorithm>

#include "campaign/holds.hpp"
#include "campaign/keep_audit.hpp"
#include "campaign/refused_changes.hpp"
#include "campaign/scheduler.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::campaign {
namespace {

using judge::Verdict;

// A verdict that took no time still costs its turn.
constexpr double kLeastChargeSeconds = 0.01;
// A champion that is in doubt and fails on so many devices is at fault, wherever else it once worked.
constexpr int kMostFailingDevices = 3;

std::int64_t pause_ms(int failures) {
  constexpr std::int64_t kFirstPauseMs = 1000;
  constexpr int kMostDoublings = 9;
  return kFirstPauseMs << std::min(failures, kMostDoublings);
}

bool is_audit(Lab& lab, const Case& subject) {
  return subject.attempt && lab.ledger().attempt(*subject.attempt).kind == "audit";
}

}  // namespace

void Scheduler::notify(Notice::Kind kind, const Case& subject, const judge::Judgement& judgement) const {
  if (on_notice_) on_notice_({kind, subject, judgement});
}

void Scheduler::progress(const Assignment& assignment, const judge::Progress& progress) {
  const bool is_sampling =
      progress.phase == judge::Phase::measuring || progress.phase == judge::Phase::confirming;
  if (activity_.update(assignment.team, progress) && is_sampling && assignment.subject.attempt)
    lab_.ledger().set_state(*assignment.subject.attempt, std::string(judge::to_string(progress.phase)));
}

void Scheduler::release(const Assignment& assignment) {
  Turn& turn = turns_.at(assignment.subject.campaign);
  turn.calibrating.erase(assignment.team.name);
  turn.judging.erase(assignment.subject.attempt.value_or(0));
  if (assignment.job.purpose == judge::Purpose::compare) turn.is_comparing = false;
  turn.idle_in_version = -1;
  floor_.give_back(assignment.team);
  floor_.at(assignment.team.rig).used_ms = lab_.clock().now_ms();
  activity_.end(assignment.team);
}

void Scheduler::abandon(const Assignment& assignment, bool counts_as_try) {
  if (assignment.subject.attempt)
    lab_.ledger().set_state(*assignment.subject.attempt, "queued", counts_as_try ? 0 : -1);
  if (assignment.loan) {
    assignment.loan->has_device = false;
    turns_.at(assignment.subject.campaign).loans.push_back(assignment.loan);
  }
  release(assignment);
}

void Scheduler::finish(const Assignment& assignment, judge::Judgement judgement) {
  if (!is_wanted(assignment)) return abandon(assignment);
  const Case& subject = assignment.subject;
  floor_.sign(assignment.team, judgement);
  turns_.at(subject.campaign).used_seconds +=
      std::max(judgement.seconds, kLeastChargeSeconds) * static_cast<double>(assignment.team.members.size());
  if (judgement.is_device_disturbed) {
    lab_.count_use(subject.campaign, judgement);
    bench(assignment, judgement);
    abandon(assignment, true);
    return notify(Notice::Kind::benched, subject, judgement);
  }
  if (assignment.loan) {
    lab_.count_use(subject.campaign, judgement);
    assignment.loan->answer.set_value(std::move(judgement));
  } else {
    finish_job(assignment, std::move(judgement));
  }
  release(assignment);
}

void Scheduler::finish_job(const Assignment& assignment, judge::Judgement judgement) {
  const Case& subject = assignment.subject;
  Turn& turn = turns_.at(subject.campaign);
  // An audit's is of old code.
  if (judgement.calibration && !is_audit(lab_, subject))
    lab_.ledger().set_calibration(subject.campaign, assignment.team.name,
                                  judge::to_json(*judgement.calibration));
  if (subject.attempt) {
    finish_attempt(assignment, std::move(judgement));
    ++turn.attempts_since_comparison;
  } else if (assignment.job.purpose == judge::Purpose::compare) {
    lab_.note(subject, judgement);
    turn.attempts_since_comparison = 0;
  } else {
    finish_calibration(assignment, judgement);
  }
}

void Scheduler::finish_calibration(const Assignment& assignment, const judge::Judgement& judgement) {
  const Case& subject = assignment.subject;
  Turn& turn = turns_.at(subject.campaign);
  if (judgement.verdict != Verdict::error) {
    lab_.note(subject, judgement);
    turn.doubted = false;
    if (turn.doubts.contains(assignment.team.name)) turn.doubts.at(assignment.team.name).reason.clear();
    lab_.ledger().set_blocked(subject.campaign, "");
    for (const std::size_t device : assignment.team.members)
      floor_.at(assignment.team.rig).seats[device].is_owed = floor_.has_several_devices();
    return notify(Notice::Kind::calibrated, subject, judgement);
  }
  judge::Judgement failure = judgement;
  if (floor_.has_several_devices()) {
    bench(assignment, judgement);
    failure.reason = fmt::format("on {}: {}", assignment.team.name, judgement.reason);
    const auto failing =
        std::ranges::count_if(turn.doubts, [](const auto& entry) { return !entry.second.reason.empty(); });
    const bool works_elsewhere =
        floor_.any_team(assignment.job.kit.manifest().measure,
                        [&](const Team& other) { return is_proven(subject.campaign, turn, other); });
    if (works_elsewhere && (!turn.doubted || failing < kMostFailingDevices)) {
      lab_.count_use(subject.campaign, judgement);
      return notify(Notice::Kind::benched, subject, failure);
    }
  }
  lab_.note(subject, failure);
  block(subject, failure);
}

void Scheduler::bench(const Assignment& assignment, const judge::Judgement& judgement) {
  Turn& turn = turns_.at(assignment.subject.campaign);
  Doubt& doubt = turn.doubts[assignment.team.name];
  doubt.team = assignment.team;
  doubt.reason = judgement.reason;
  // Longer than the campaign's own pause, so that another device has the next try.
  doubt.not_before_ms = lab_.clock().now_ms() + 2 * pause_ms(std::max(doubt.failures++, turn.failures));
}

void Scheduler::finish_attempt(const Assignment& assignment, judge::Judgement judgement) {
  const Case& subject = assignment.subject;
  const Id attempt = subject.attempt.value_or(0);
  Turn& turn = turns_.at(subject.campaign);
  // Old code that no longer builds will not on another try.
  if (is_audit(lab_, subject) && (judgement.verdict != Verdict::error || judgement.is_project_broken))
    return decide(subject, judgement);
  const std::int64_t errors =
      1 + std::ranges::count(lab_.ledger().rulings_on(attempt), "error", &ledger::Ruling::verdict);
  if (judgement.verdict == Verdict::error && errors < kMostErrors) {
    lab_.note(subject, judgement);
    back_off(turn);
    if (floor_.has_several_devices()) bench(assignment, judgement);
    // If the champion is what fails, the queue should wait for it rather than burn its tries.
    turn.doubted = turn.failures >= 2;
    return notify(Notice::Kind::retrying, subject, judgement);
  }
  turn.failures = 0;
  turn.doubts.erase(assignment.team.name);
  const ledger::Campaign campaign = lab_.ledger().campaign(subject.campaign);
  if (is_win(judgement.verdict) && campaign.champion != subject.champion) {
    judgement.verdict = Verdict::inconclusive;
    judgement.reason =
        "it beat a champion that has since been replaced, so it is judged again: " + judgement.reason;
    lab_.ledger().set_state(attempt, "queued", -1);
    lab_.note(subject, judgement);
    return notify(Notice::Kind::rejudging, subject, judgement);
  }
  if (!is_win(judgement.verdict)) return decide(subject, judgement);
  if (const std::string cause = find_refused_change(lab_, subject); !cause.empty())
    require_review(judgement, cause);
  if (hold_if_needed(lab_, subject, judgement)) return notify(Notice::Kind::held, subject, judgement);
  decide(subject, as_approved(std::move(judgement)));
}

void Scheduler::decide(const Case& subject, const judge::Judgement& judgement) {
  if (is_audit(lab_, subject))
    return notify(Notice::Kind::decided, subject, settle_audit(lab_, subject, judgement));
  lab_.settle(subject, judgement);
  notify(Notice::Kind::decided, subject, judgement);
}

void Scheduler::block(const Case& subject, const judge::Judgement& judgement) {
  Turn& turn = turns_.at(subject.campaign);
  turn.doubted = true;
  back_off(turn);
  lab_.ledger().set_blocked(subject.campaign, judgement.reason);
  notify(Notice::Kind::blocked, subject, judgement);
}

void Scheduler::back_off(Turn& turn) {
  turn.not_before_ms = lab_.clock().now_ms() + pause_ms(turn.failures++);
}

}  // namespace thermite::campaign
