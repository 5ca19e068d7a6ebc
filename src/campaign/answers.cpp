// The scheduler's second half: what follows from a rig's answer.

#include <algorithm>

#include "campaign/attempt_rules.hpp"
#include "campaign/scheduler.hpp"
#include "campaign/weighing.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::campaign {

void Scheduler::notify(Notice::Kind kind, const Case& subject, const Judgement& judgement) const {
  if (on_notice_) on_notice_({kind, subject, judgement});
}

void Scheduler::progress(const Assignment& assignment, const judge::Progress& progress) {
  const bool is_sampling =
      progress.phase == judge::Phase::measuring || progress.phase == judge::Phase::confirming;
  if (activity_.update(assignment.placement, progress) && is_sampling && assignment.subject.attempt)
    data_.ledger().attempts.set_state(*assignment.subject.attempt,
                                      parse_enum<AttemptState>(name_of(progress.phase)));
}

void Scheduler::release(const Assignment& assignment) {
  State& state = states_.at(assignment.subject.campaign);
  state.running.calibrations.erase(assignment.placement.name);
  state.running.attempts.erase(assignment.subject.attempt.value_or(0));
  state.running.ended.erase(assignment.subject.attempt.value_or(0));
  if (assignment.job.purpose == judge::Purpose::compare) state.running.has_comparison = false;
  if (assignment.weighing) state.running.has_weighing = false;
  state.idle_in_version = -1;
  device_table_.give_back(assignment.placement);
  device_table_.at(assignment.placement.rig).used_ms = data_.clock().now_ms();
  activity_.end(assignment.placement);
}

void Scheduler::put_back(const Assignment& assignment, bool counts_as_try) {
  const Case& subject = assignment.subject;
  if (!subject.attempt) return;
  states_.at(subject.campaign).running.ended.insert(*subject.attempt);
  data_.ledger().attempts.set_state(*subject.attempt, AttemptState::queued, counts_as_try ? 0 : -1);
}

void Scheduler::abandon(const Assignment& assignment, bool counts_as_try) {
  put_back(assignment, counts_as_try);
  if (assignment.loan) lend_again(assignment);
  release(assignment);
}

void Scheduler::lend_again(const Assignment& assignment) {
  if (++assignment.loan->tries >= kMostErrors)
    return assignment.loan->answer.set_value(
        without_judge(Verdict::error, fmt::format("it broke off {} times", kMostErrors)));
  assignment.loan->has_device = false;
  states_.at(assignment.subject.campaign).loans.waiting.push_back(assignment.loan);
}

void Scheduler::fail(const Assignment& assignment, const std::exception& cause) {
  const Judgement failure = without_judge(Verdict::error, cause.what());
  data_.ledger().atomically([&] {
    put_back(assignment, true);
    data_.ledger().campaigns.set_blocked(assignment.subject.campaign, failure.reason);
  });
  if (assignment.loan) assignment.loan->answer.set_value(failure);
  release(assignment);
  block({assignment.subject.campaign}, failure);
}

void Scheduler::finish(const Assignment& assignment, Judgement judgement) {
  State& state = states_.at(assignment.subject.campaign);
  if (assignment.subject.attempt) state.running.ended.insert(*assignment.subject.attempt);
  try {
    if (!is_wanted(assignment)) return abandon(assignment);
    device_table_.sign(assignment.placement, judgement);
    finish_job(assignment, state, judgement);
    release(assignment);
  } catch (const ledger::Unavailable&) {
    throw;
  } catch (const std::exception& failure) {
    fail(assignment, failure);
  }
  fair_share_.charge(assignment.subject.campaign, assignment.placement, judgement.seconds);
}

void Scheduler::finish_job(const Assignment& assignment, State& state, Judgement& judgement) {
  const Case& subject = assignment.subject;
  if (judgement.is_device_disturbed) {
    data_.ledger().atomically([&] {
      data_.count_use(subject, judgement);
      put_back(assignment, true);
    });
    if (assignment.loan) lend_again(assignment);
    rest_placement(assignment, state, judgement.reason);
    notify(Notice::Kind::benched, subject, judgement);
  } else if (assignment.loan) {
    data_.count_use(subject, judgement);
    assignment.loan->answer.set_value(judgement);
  } else if (assignment.weighing) {
    data_.ledger().atomically([&] {
      data_.count_use(subject, judgement);
      finish_weighing_step(data_, subject, judgement);
    });
  } else if (subject.attempt) {
    finish_attempt(assignment, state, judgement);
    ++state.attempts_since_comparison;
  } else if (assignment.job.purpose == judge::Purpose::compare) {
    store_calibration(assignment, judgement);
    data_.note(subject, judgement);
    state.attempts_since_comparison = 0;
  } else if (judgement.verdict == Verdict::error) {
    finish_failed_calibration(assignment, state, judgement);
  } else {
    finish_calibration(assignment, state, judgement);
  }
}

// Doing this twice does no harm.
void Scheduler::store_calibration(const Assignment& assignment, const Judgement& judgement) {
  if (judgement.calibration)
    data_.ledger().machines.set_calibration(assignment.subject.campaign, assignment.placement.name,
                                            judge::to_json(*judgement.calibration));
}

void Scheduler::finish_calibration(const Assignment& assignment, State& state, const Judgement& judgement) {
  const Placement& placement = assignment.placement;
  data_.ledger().atomically([&] {
    store_calibration(assignment, judgement);
    data_.note(assignment.subject, judgement);
    data_.ledger().campaigns.set_blocked(assignment.subject.campaign, "");
  });
  state.needs_calibration = false;
  if (state.failed_placements.is_failing(placement))
    state.failed_placements.by_name.at(placement.name).reason.clear();
  for (const std::size_t device : placement.members)
    device_table_.at(placement.rig).uses[device].is_owed = device_table_.has_several_devices();
  notify(Notice::Kind::calibrated, assignment.subject, judgement);
}

void Scheduler::finish_failed_calibration(const Assignment& assignment, State& state, Judgement& judgement) {
  const Case& subject = assignment.subject;
  const Placement& placement = assignment.placement;
  const std::string reason = judgement.reason;
  if (device_table_.has_several_devices())
    judgement.reason = fmt::format("on {}: {}", placement.name, reason);
  const auto failing = 1 + std::ranges::count_if(state.failed_placements.by_name, [&](const auto& entry) {
                         return entry.first != placement.name && !entry.second.reason.empty();
                       });
  const bool works_elsewhere =
      device_table_.any_placement(assignment.job.kit.manifest().measure, [&](const Placement& other) {
        return other.name != placement.name && is_proven(subject.campaign, state, other);
      });
  // A champion that is in doubt and fails on so many devices is at fault, wherever else it once worked.
  constexpr int kMostFailingDevices = 3;
  if (works_elsewhere && (!state.needs_calibration || failing < kMostFailingDevices)) {
    data_.count_use(subject, judgement);
    rest_placement(assignment, state, reason);
    return notify(Notice::Kind::benched, subject, judgement);
  }
  data_.ledger().atomically([&] {
    store_calibration(assignment, judgement);
    data_.note(subject, judgement);
    data_.ledger().campaigns.set_blocked(subject.campaign, judgement.reason);
  });
  if (device_table_.has_several_devices()) rest_placement(assignment, state, reason);
  block(subject, judgement);
}

void Scheduler::finish_attempt(const Assignment& assignment, State& state, Judgement& judgement) {
  const Case& subject = assignment.subject;
  const AttemptRules& rules = *assignment.rules;
  if (rules.calibrates()) store_calibration(assignment, judgement);
  if (judgement.verdict == Verdict::error && rules.is_worth_retrying(judgement) &&
      1 + std::ranges::count(data_.ledger().rulings.on(*subject.attempt), Verdict::error, &Ruling::verdict) <
          kMostErrors) {
    data_.note(subject, judgement);
    state.backoff.fail(data_.clock().now_ms());
    if (device_table_.has_several_devices()) rest_placement(assignment, state, judgement.reason);
    // If the champion is what fails, the queue should wait for it rather than burn its tries.
    if (state.backoff.failures >= 2) state.needs_calibration = true;
    return notify(Notice::Kind::retrying, subject, judgement);
  }
  const Notice::Kind outcome = rules.record(data_, subject, judgement);
  state.backoff.failures = 0;
  state.failed_placements.by_name.erase(assignment.placement.name);
  notify(outcome, subject, judgement);
}

void Scheduler::rest_placement(const Assignment& assignment, State& state, const std::string& reason) {
  state.failed_placements.add(assignment.placement, reason, state.backoff, data_.clock().now_ms());
}

void Scheduler::block(const Case& subject, const Judgement& judgement) {
  State& state = states_.at(subject.campaign);
  state.needs_calibration = true;
  state.backoff.fail(data_.clock().now_ms());
  notify(Notice::Kind::blocked, subject, judgement);
}

}  // namespace thermite::campaign
