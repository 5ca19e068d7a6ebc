#include "campaign/scheduler.hpp"

#include <algorithm>

#include "campaign/attempt_rules.hpp"
#include "campaign/carries.hpp"
#include "campaign/inspection.hpp"
#include "campaign/limits.hpp"
#include "campaign/standing.hpp"
#include "campaign/weighing.hpp"
#include "campaign/worth.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::campaign {
namespace {

constexpr std::int64_t kQueueLookahead = 16;
constexpr int kBatchesAtATime = 4;

Judgement no_device_for(const kit::Measure& needs) {
  return without_judge(Verdict::error, fmt::format("the kit needs {}, which no machine at hand has",
                                                   rig::describe_needs(needs)));
}

std::vector<Attempt> queued_repairs(const Ledger& ledger, Id campaign) {
  std::vector<Attempt> queued =
      ledger.attempts.find({.campaign = campaign, .state = AttemptState::queued}, {}, kQueueLookahead).items;
  // A repair that is carried over may be far down the queue.
  if (const auto carry = next_carry(ledger, campaign); carry && carry->state == AttemptState::queued)
    queued.push_back(*carry);
  std::erase_if(queued, [](const Attempt& attempt) { return attempt.kind != AttemptKind::repair; });
  return queued;
}

}  // namespace

void Scheduler::reconsider(Id campaign) {
  State& state = states_[campaign];
  state.needs_calibration = !data_.ledger().campaign(campaign).blocked_by.empty();
  state.backoff = {};
  state.failed_placements = {};
  state.idle_in_version = -1;
}

void Scheduler::reconsider_blocked() {
  for (const auto& [campaign, state] : states_) {
    if (state.needs_calibration) reconsider(campaign);
  }
}

void Scheduler::remove_rig(const std::string& rig) {
  device_table_.remove(rig);
  for (auto& [campaign, state] : states_)
    std::erase_if(state.failed_placements.by_name,
                  [&](const auto& entry) { return entry.second.placement.rig == rig; });
}

void Scheduler::lend(Id campaign, std::shared_ptr<Loan> loan) {
  // No machine is rented for a kit that a model is still drafting.
  const kit::Measure& needs = loan->job.kit.manifest().measure;
  if (loan->job.kit.hash() != data_.kit(campaign).hash() && !device_table_.can_judge(needs))
    return loan->answer.set_value(no_device_for(needs));
  states_[campaign].loans.waiting.push_back(std::move(loan));
}

std::optional<Assignment> Scheduler::next(const std::string& rig, std::size_t device) {
  if (!device_table_.at(rig).is_ready(device)) return std::nullopt;
  const DeviceTable::Use& use = device_table_.at(rig).uses[device];
  const Offer offer{rig, device, data_.ledger().version()};
  std::vector<Id> order;
  for (const auto& [campaign, state] : states_) {
    if (state.idle_in_version != offer.ledger_version || !state.loans.waiting.empty())
      order.push_back(campaign);
  }
  order = fair_share_.order(std::move(order), device_table_, use);
  device_table_.end_reservation(use.reserved_for);  // It is made again if there still is a cause.
  for (const Id campaign : order) {
    State& state = states_.at(campaign);
    try {
      if (std::optional<Assignment> assignment = next_of(campaign, state, offer)) {
        begin(*assignment, state);
        return assignment;
      }
    } catch (const ledger::Unavailable&) {
      throw;
    } catch (const std::exception& failure) {
      // First the pause, so that the others get their turns even if its record cannot be changed.
      block({campaign}, without_judge(Verdict::error, failure.what()));
      data_.ledger().campaigns.set_blocked(campaign, failure.what());
    }
    if (use.reserved_for != 0) break;
  }
  return std::nullopt;
}

void Scheduler::begin(Assignment& assignment, State& state) {
  const Id campaign = assignment.subject.campaign;
  assignment.subject.machine = device_table_.at(assignment.placement.rig).machine;
  state.loans.had_last_turn = assignment.loan != nullptr;
  if (!assignment.loan) state.weighed_last = assignment.weighing.has_value();
  fair_share_.serve(campaign, device_table_);
  device_table_.take(assignment.placement, campaign);
  activity_.begin({.placement = assignment.placement,
                   .campaign = campaign,
                   .attempt = assignment.subject.attempt,
                   .purpose = assignment.job.purpose,
                   .is_loan = state.loans.had_last_turn,
                   .names_place = device_table_.has_several_devices(),
                   .is_weighing = assignment.weighing.has_value()});
}

std::optional<Assignment> Scheduler::next_of(Id campaign, State& state, const Offer& offer) {
  std::optional<Assignment> assignment;
  if (!state.loans.had_last_turn) assignment = next_loan(campaign, state, offer);
  if (!assignment) assignment = next_own(campaign, state, offer);
  return assignment || !state.loans.had_last_turn ? assignment : next_loan(campaign, state, offer);
}

std::optional<Assignment> Scheduler::next_own(Id campaign, State& state, const Offer& offer) {
  std::optional<Assignment> assignment;
  if (!state.weighed_last) assignment = next_weighing(campaign, state, offer);
  if (!assignment && !is_pausing(campaign, state)) assignment = next_job(campaign, state, offer);
  if (!assignment && state.weighed_last) assignment = next_weighing(campaign, state, offer);
  // Another device may suit it.
  if (has_waiting_weighing(campaign, state)) state.idle_in_version = -1;
  return assignment;
}

bool Scheduler::has_waiting_weighing(Id campaign, const State& state) const {
  return !state.running.has_weighing && data_.ledger().weighings.under_way(campaign);
}

// What it throws ends the weighing, and leaves the campaign alone.
std::optional<Assignment> Scheduler::next_weighing(Id campaign, State& state, const Offer& offer) try {
  if (!has_waiting_weighing(campaign, state)) return std::nullopt;
  const kit::Measure& needs = data_.kit(campaign).manifest().measure;
  if (!expects_rigs_ && !device_table_.can_judge(needs)) throw Error("{}", no_device_for(needs).reason);
  const std::optional<Placement> placement = gather(campaign, needs, offer, true);
  if (!placement || state.failed_placements.is_resting(*placement, data_.clock().now_ms()))
    return std::nullopt;
  std::optional<judge::Job> job = begin_weighing_step(data_, campaign);
  if (!job) return std::nullopt;
  job->calibration = stored_calibration(campaign, *placement);
  Assignment step{
      .subject = {campaign, {}, job->champion, job->candidate, data_.ledger().campaign(campaign).epoch},
      .placement = *placement,
      .job = std::move(*job),
      .weighing = data_.ledger().weighings.under_way(campaign)};
  state.running.has_weighing = true;
  return step;
} catch (const ledger::Unavailable&) {
  throw;
} catch (const std::exception& failure) {
  fail_weighing(data_, campaign, failure.what());
  return std::nullopt;
}

std::optional<judge::Calibration> Scheduler::stored_calibration(Id campaign,
                                                                const Placement& placement) const {
  const std::optional<std::string> stored = data_.ledger().machines.calibration(campaign, placement.name);
  return stored ? std::optional(judge::parse_calibration(*stored)) : std::nullopt;
}

// A new repair ends the pause, since it may be the cure.
bool Scheduler::is_pausing(Id campaign, State& state) {
  if (state.needs_calibration && !state.is_unusable) {
    const std::vector<Attempt> repairs = queued_repairs(data_.ledger(), campaign);
    if (!repairs.empty() && repairs.front().id > state.newest_repair) {
      state.newest_repair = repairs.front().id;
      reconsider(campaign);
    }
  }
  return state.backoff.not_before_ms > data_.clock().now_ms();
}

void Scheduler::require_usable(Id campaign, State& state) {
  const bool was_unusable = std::exchange(state.is_unusable, true);
  data_.require_usable(campaign);
  state.is_unusable = false;
  // Once its files are mended, it is worth a machine again.
  if (was_unusable) state.backoff = {};
}

std::optional<Placement> Scheduler::gather(Id campaign, const kit::Measure& needs, const Offer& offer,
                                           bool may_reserve) {
  std::optional<Placement> placement = device_table_.placement_for(offer.rig, offer.device, needs);
  if (!placement || device_table_.is_free(*placement, campaign)) return placement;
  if (may_reserve && !device_table_.is_lent(*placement) &&
      !device_table_.find_free_placement(needs, campaign))
    device_table_.reserve(*placement, campaign);
  return std::nullopt;
}

std::optional<Assignment> Scheduler::next_loan(Id campaign, State& state, const Offer& offer) {
  std::erase_if(state.loans.waiting,
                [](const std::shared_ptr<Loan>& loan) { return loan->is_withdrawn.load(); });
  if (state.loans.waiting.empty()) return std::nullopt;
  const std::shared_ptr<Loan> loan = state.loans.waiting.front();
  const std::optional<Placement> placement = gather(campaign, loan->job.kit.manifest().measure, offer, true);
  if (!placement) return std::nullopt;
  // While the champion fails everywhere, a loan is how an agent finds out why.
  if (state.failed_placements.is_resting(*placement, data_.clock().now_ms()) && !state.needs_calibration)
    return std::nullopt;
  state.loans.waiting.pop_front();
  loan->has_device = true;
  return Assignment{{campaign}, *placement, loan->job, false, loan};
}

std::size_t Scheduler::count_waiting(const Campaign& campaign, const State& state) const {
  const std::optional<Attempt> carry = next_carry(data_.ledger(), campaign.id);
  if (!is_open(campaign) || (campaign.state == CampaignState::paused && !carry)) return 0;
  if (state.needs_calibration || !data_.ledger().machines.is_calibrated(campaign.id))
    return state.running.calibrations.empty() ? 1 : 0;
  if (carry) return carry->state == AttemptState::queued ? 1 : 0;
  return data_.ledger().attempts.count_queued(campaign.id);
}

bool Scheduler::is_proven(Id campaign, const State& state, const Placement& placement) const {
  return !state.failed_placements.is_failing(placement) &&
         data_.ledger().machines.calibration(campaign, placement.name);
}

std::optional<Assignment> Scheduler::next_job(Id campaign, State& state, const Offer& offer) {
  const Campaign settings = data_.ledger().campaign(campaign);
  if (settings.state == CampaignState::running) require_usable(campaign, state);
  if (settings.state == CampaignState::running && pause_at_limit(data_, settings)) return std::nullopt;
  const std::size_t waiting = count_waiting(settings, state);
  const bool is_due = is_comparison_due(settings, state);
  if (waiting == 0 && !is_due) {
    state.idle_in_version = offer.ledger_version;
    return std::nullopt;
  }
  const kit::Measure& needs = data_.kit(campaign).manifest().measure;
  if (!expects_rigs_ && !device_table_.can_judge(needs)) throw Error("{}", no_device_for(needs).reason);
  const std::optional<Placement> placement = gather(campaign, needs, offer, waiting > 0);
  if (!placement || state.failed_placements.is_resting(*placement, data_.clock().now_ms()))
    return std::nullopt;
  if (settings.state == CampaignState::paused && !next_carry(data_.ledger(), campaign))
    return comparison(settings, state, *placement);
  if (needs_repair(data_.ledger(), settings)) {
    for (const Attempt& repair : queued_repairs(data_.ledger(), campaign)) {
      bool must_wait = false;
      if (std::optional<Assignment> assignment = assign(repair, state, *placement, must_wait))
        return assignment;
    }
  }
  if (state.needs_calibration || !data_.ledger().machines.is_calibrated(campaign))
    return state.running.calibrations.empty() ? std::optional(calibration(settings, state, *placement))
                                              : std::nullopt;
  if (!is_proven(campaign, state, *placement)) {
    // Another device is calibrated only for a job that would otherwise wait.
    const auto has_proof = [&](const Placement& other) { return is_proven(campaign, state, other); };
    const bool is_spare = state.running.calibrations.size() >= std::max<std::size_t>(waiting, 1) ||
                          (waiting == 0 && device_table_.any_placement(needs, has_proof)) ||
                          (waiting == 1 && device_table_.find_free_placement(needs, campaign, has_proof));
    return is_spare ? std::nullopt : std::optional(calibration(settings, state, *placement));
  }
  if (std::optional<Assignment> due = is_due ? comparison(settings, state, *placement) : std::nullopt)
    return due;
  return next_attempt(campaign, state, *placement);
}

std::optional<Assignment> Scheduler::next_attempt(Id campaign, State& state, const Placement& placement) {
  // Verdicts that need no judge come in batches, so that a long queue of them keeps nobody else waiting.
  bool progressed = true;
  for (int batch = 0; progressed && batch < kBatchesAtATime; ++batch) {
    progressed = false;
    for (const Attempt& attempt : next_in_line(data_.ledger(), campaign, kQueueLookahead)) {
      bool must_wait = false;
      if (std::optional<Assignment> assignment = assign(attempt, state, placement, must_wait))
        return assignment;
      progressed = progressed || !must_wait;
    }
  }
  return std::nullopt;
}

Assignment Scheduler::calibration(const Campaign& campaign, State& state, const Placement& placement) {
  judge::Job job = data_.job(campaign.id, judge::Purpose::calibrate);
  state.running.calibrations.insert(placement.name);
  return {{campaign.id, {}, job.champion, job.champion, campaign.epoch}, placement, std::move(job)};
}

bool Scheduler::is_comparison_due(const Campaign& campaign, const State& state) const {
  if (!measures_champions_ || state.running.has_comparison || !is_open(campaign) ||
      !needs_comparison(data_.ledger(), campaign))
    return false;
  return may_finish_figures(data_.ledger(), campaign);
}

std::optional<Assignment> Scheduler::comparison(const Campaign& campaign, State& state,
                                                const Placement& placement) {
  const bool gives_way = state.attempts_since_comparison < kAttemptsBetweenComparisons;
  if (gives_way && is_needed(placement)) return std::nullopt;
  judge::Job job = data_.job(campaign.id, judge::Purpose::compare);
  job.champion = job.baseline;
  state.running.has_comparison = true;
  return Assignment{
      {campaign.id, {}, job.champion, job.candidate, campaign.epoch}, placement, std::move(job), gives_way};
}

bool Scheduler::is_needed(const Placement& placement) const {
  if (device_table_.is_lent(placement)) return true;
  return std::ranges::any_of(states_, [&](const auto& entry) {
    const Id campaign = entry.first;
    try {
      const Campaign settings = data_.ledger().campaign(campaign);
      if (entry.second.loans.waiting.empty() && !has_waiting_weighing(campaign, entry.second) &&
          (!settings.blocked_by.empty() || count_waiting(settings, entry.second) == 0))
        return false;
      const kit::Measure& needs = data_.kit(campaign).manifest().measure;
      const auto is_another = [&](const Placement& other) {
        return other.name != placement.name && is_proven(campaign, entry.second, other);
      };
      return device_table_.placement_for(placement.rig, placement.members.front(), needs) &&
             !device_table_.find_free_placement(needs, campaign, is_another);
    } catch (const std::exception&) {
      return false;  // Its own turn reports the damage.
    }
  });
}

// Gives the attempt its verdict on the spot where that needs no judge.
std::optional<Assignment> Scheduler::assign(const Attempt& attempt, State& state, const Placement& placement,
                                            bool& must_wait) {
  Ledger& ledger = data_.ledger();
  const AttemptRules& rules = AttemptRules::of(ledger, attempt);
  judge::Job job = data_.job(attempt.campaign, judge::Purpose::attempt);
  job.candidate = attempt.commit;
  job.held_out_looks += state.running.attempts.size();
  job.calibration = stored_calibration(attempt.campaign, placement);
  job.is_owners = is_adoption(ledger, attempt);
  std::optional<Judgement> verdict =
      attempt.tries < kMostTries
          ? rules.prepare(data_, attempt, job)
          : without_judge(Verdict::error,
                          fmt::format("set aside, because judging it broke off {} times", attempt.tries));
  const Case subject{attempt.campaign, attempt.id, job.champion, job.candidate,
                     ledger.campaign(attempt.campaign).epoch};
  if (verdict) {
    notify(rules.record(data_, subject, *verdict), subject, *verdict);
    return std::nullopt;
  }
  const std::string tree = data_.repository(attempt.campaign).tree_id(job.candidate);
  must_wait = std::ranges::any_of(state.running.attempts,
                                  [&](const auto& running) { return running.second == tree; });
  if (must_wait) return std::nullopt;
  // Counted now, so that a try which kills this process counts too.
  ledger.attempts.set_state(attempt.id, AttemptState::building, 1);
  state.running.attempts[attempt.id] = tree;
  return Assignment{subject, placement, std::move(job), false, nullptr, &rules};
}

bool Scheduler::is_wanted(const Assignment& assignment) const {
  const DeviceTable::Rig& rig = device_table_.rigs().at(assignment.placement.rig);
  if (rig.deadline_ms && *rig.deadline_ms <= data_.clock().now_ms()) return false;
  if (assignment.loan) return !assignment.loan->is_withdrawn;
  if (assignment.gives_way && is_needed(assignment.placement)) return false;
  const Case& subject = assignment.subject;
  if (assignment.weighing) return data_.ledger().weighings.under_way(subject.campaign) == assignment.weighing;
  const Campaign campaign = data_.ledger().campaign(subject.campaign);
  return is_open(campaign) && campaign.epoch == subject.epoch &&
         !(subject.attempt && data_.ledger().attempt(*subject.attempt).ruling);
}

bool Scheduler::has_spare_time(const Assignment& assignment) const {
  if (assignment.weighing) return !is_needed(assignment.placement);
  if (!assignment.subject.attempt) return false;
  const Campaign campaign = data_.ledger().campaign(assignment.subject.campaign);
  // It stands for several attempts, so it may keep others waiting, but not take a campaign's last minutes.
  constexpr double kBudgetsBeforeALimit = 4;
  if (campaign.state == CampaignState::running &&
      data_.ledger().lines.is_combination(*assignment.subject.attempt))
    return has_time_left(campaign,
                         kBudgetsBeforeALimit * assignment.job.kit.manifest().measure.budget_seconds);
  // A tuner proposes again as soon as this is decided.
  const bool is_tuned =
      std::ranges::any_of(data_.ledger().agents.lanes(campaign.id), [](const ledger::Lane& lane) {
        return lane.runtime == ledger::kTunerRuntime && lane.state == ledger::LaneState::running;
      });
  return campaign.state == CampaignState::running && !is_tuned && !limits_time(campaign) &&
         !is_needed(assignment.placement);
}

std::set<Id> Scheduler::campaigns_being_judged() const {
  std::set<Id> campaigns;
  for (const auto& [campaign, state] : states_) {
    if (state.running.attempts.size() > state.running.ended.size()) campaigns.insert(campaign);
  }
  return campaigns;
}

std::vector<Demand> Scheduler::demand() const {
  std::vector<Demand> all;
  for (const auto& [campaign, state] : states_) {
    try {
      const Campaign settings = data_.ledger().campaign(campaign);
      // A kit that keeps failing is no reason to rent a machine, but a repair is.
      const bool is_hopeless =
          !settings.blocked_by.empty() && state.backoff.failures > 0 &&
          (!needs_repair(data_.ledger(), settings) || queued_repairs(data_.ledger(), campaign).empty());
      const std::size_t waiting = is_hopeless ? 0 : count_waiting(settings, state);
      // A device that is being calibrated takes one of them next.
      const std::size_t jobs = state.loans.waiting.size() + (has_waiting_weighing(campaign, state) ? 1 : 0) +
                               waiting - std::min(waiting, state.running.calibrations.size());
      if (jobs > 0) all.push_back({campaign, data_.kit(campaign).manifest().measure, jobs});
    } catch (const ledger::Unavailable&) {
      throw;
    } catch (const std::exception&) {
      continue;  // Its own turn reports the damage.
    }
  }
  return all;
}

// One that it can use, if models have all of those.
std::optional<Placement> Scheduler::only_lent_placement(Id campaign) const try {
  std::optional<Placement> lent;
  const bool has_another =
      device_table_.any_placement(data_.kit(campaign).manifest().measure, [&](const Placement& each) {
        if (!device_table_.is_sound(each) ||
            states_.at(campaign).failed_placements.is_resting(each, data_.clock().now_ms()))
          return false;
        if (!device_table_.is_lent(each)) return true;
        if (!lent) lent = each;
        return false;
      });
  return has_another ? std::nullopt : lent;
} catch (const std::exception&) {
  return std::nullopt;  // Its own turn reports the damage.
}

void Scheduler::ask_for_lent_devices(Asking asking) {
  std::vector<Id> waiting;
  for (const Demand& each : asking == Asking::nothing ? std::vector<Demand>() : demand())
    waiting.push_back(each.campaign);
  for (const auto reservations = device_table_.reservations();
       const auto& [campaign, placement] : reservations) {
    if (asking == Asking::nothing || device_table_.is_lent(placement))
      device_table_.end_reservation(campaign);
  }
  for (const auto& [campaign, state] : states_) {
    if (asking == Asking::comparisons_too && state.backoff.failures == 0 &&
        is_comparison_due(data_.ledger().campaign(campaign), state))
      waiting.push_back(campaign);
  }
  for (const Id campaign : fair_share_.order(std::move(waiting), device_table_, {})) {
    if (const std::optional<Placement> placement = only_lent_placement(campaign))
      device_table_.reserve(*placement, campaign);
  }
}

std::vector<std::string> Scheduler::doubts_about(const std::string& rig, std::size_t device) const {
  std::vector<std::string> reasons;
  for (const auto& [campaign, state] : states_) {
    for (const auto& [name, failed] : state.failed_placements.by_name) {
      if (failed.placement.rig == rig && std::ranges::count(failed.placement.members, device) > 0 &&
          !failed.reason.empty())
        reasons.push_back(fmt::format("it failed campaign {}: {}", campaign, failed.reason));
    }
  }
  return reasons;
}

}  // namespace thermite::campaign
