#include "campaign/scheduler.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "campaign/inspection.hpp"
#include "campaign/limits.hpp"
#include "campaign/standing.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::campaign {
namespace {

using judge::Verdict;

constexpr std::int64_t kQueueLookahead = 16;
constexpr int kBatchesAtATime = 4;

judge::Judgement no_device_for(const kit::Measure& needs) {
  return without_judge(Verdict::error, fmt::format("the kit needs {}, which no machine at hand has",
                                                   rig::describe_needs(needs)));
}

bool limits_time(const ledger::Campaign& campaign) {
  return campaign.limits.judging_seconds > 0 || campaign.limits.working_seconds > 0;
}

std::vector<ledger::Attempt> queued_repairs(const ledger::Ledger& ledger, Id campaign) {
  std::vector<ledger::Attempt> queued =
      ledger.find_attempts({.campaign = campaign, .state = "queued"}, {}, kQueueLookahead).items;
  std::erase_if(queued, [](const ledger::Attempt& attempt) { return attempt.kind != "repair"; });
  return queued;
}

}  // namespace

Scheduler::Scheduler(Lab& lab, std::function<void(const Notice&)> on_notice)
    : lab_(lab), on_notice_(std::move(on_notice)) {}

void Scheduler::add_campaign(Id campaign, std::unique_ptr<Proposer> proposer) {
  Turn& turn = turns_[campaign];
  turn.proposer = std::move(proposer);
  turn.doubted = !lab_.ledger().campaign(campaign).blocked_by.empty();
}

void Scheduler::reconsider(Id campaign) {
  Turn& turn = turns_[campaign];
  turn.doubted = !lab_.ledger().campaign(campaign).blocked_by.empty();
  turn.not_before_ms = 0;
  turn.failures = 0;
  turn.idle_in_version = -1;
  turn.doubts.clear();
}

void Scheduler::reconsider_blocked() {
  for (const auto& [campaign, turn] : turns_) {
    if (turn.doubted) reconsider(campaign);
  }
}

void Scheduler::remove_rig(const std::string& rig) {
  floor_.remove(rig);
  for (auto& [campaign, turn] : turns_)
    std::erase_if(turn.doubts, [&](const auto& entry) { return entry.second.team.rig == rig; });
}

void Scheduler::lend(Id campaign, std::shared_ptr<Loan> loan) {
  // No machine is rented for a kit that a model is still drafting.
  const kit::Measure& needs = loan->job.kit.manifest().measure;
  if (loan->job.kit.hash() != lab_.kit(campaign).hash() && !floor_.can_judge(needs))
    return loan->answer.set_value(no_device_for(needs));
  turns_[campaign].loans.push_back(std::move(loan));
}

std::vector<Id> Scheduler::order_for(const Offer& offer) {
  const Floor::Seat& seat = floor_.at(offer.rig).seats[offer.device];
  const Id promised = seat.reserved_for != 0 || !seat.is_owed ? seat.reserved_for : seat.last_campaign;
  std::vector<std::tuple<bool, std::size_t, bool, double, std::int64_t, Id>> ranks;
  for (auto& [campaign, turn] : turns_) {
    // Idle time earns no credit, or a newcomer would hold the rigs until it had caught up.
    turn.used_seconds = std::max(turn.used_seconds, level_seconds_);
    if (turn.idle_in_version == offer.ledger_version && turn.loans.empty()) continue;
    const std::size_t devices = floor_.devices_of(campaign);
    // A device stays with the campaign whose builds it has, unless that would keep another from any device.
    const bool is_move = devices > 0 && campaign != seat.last_campaign;
    ranks.emplace_back(campaign != promised, devices, is_move, turn.used_seconds, turn.last_served, campaign);
  }
  std::ranges::sort(ranks);
  std::vector<Id> order(ranks.size());
  std::ranges::transform(ranks, order.begin(), [](const auto& rank) { return std::get<5>(rank); });
  return order;
}

std::optional<Assignment> Scheduler::next(const std::string& rig, std::size_t device) {
  if (!floor_.at(rig).is_ready(device)) return std::nullopt;
  const Floor::Seat& seat = floor_.at(rig).seats[device];
  const Offer offer{rig, device, lab_.ledger().version()};
  const std::vector<Id> order = order_for(offer);
  floor_.end_reservation(seat.reserved_for);  // It is made again if there still is a cause.
  for (const Id campaign : order) {
    Turn& turn = turns_.at(campaign);
    try {
      if (std::optional<Assignment> assignment = next_of(campaign, turn, offer)) {
        if (floor_.devices_of(campaign) == 0) level_seconds_ = turn.used_seconds;
        turn.last_served = ++served_;
        turn.has_just_lent = assignment->loan != nullptr;
        floor_.take(assignment->team, campaign);
        activity_.begin({.team = assignment->team,
                         .campaign = campaign,
                         .attempt = assignment->subject.attempt,
                         .purpose = assignment->job.purpose,
                         .is_loan = turn.has_just_lent,
                         .names_place = floor_.has_several_devices()});
        return assignment;
      }
    } catch (const Error& failure) {
      // One campaign's damaged kit or repository must not stop the others.
      block({campaign}, without_judge(Verdict::error, failure.what()));
    }
    if (seat.reserved_for != 0) break;
  }
  return std::nullopt;
}

std::optional<Assignment> Scheduler::next_of(Id campaign, Turn& turn, const Offer& offer) {
  std::optional<Assignment> assignment;
  if (!turn.has_just_lent) assignment = next_loan(campaign, turn, offer);
  if (!assignment && turn.not_before_ms <= lab_.clock().now_ms())
    assignment = next_job(campaign, turn, offer);
  return assignment || !turn.has_just_lent ? assignment : next_loan(campaign, turn, offer);
}

std::optional<Team> Scheduler::gather(Id campaign, const kit::Measure& needs, const Offer& offer,
                                      bool may_reserve) {
  std::optional<Team> team = floor_.team_for(offer.rig, offer.device, needs);
  if (!team || floor_.is_free(*team, campaign)) return team;
  if (may_reserve && !floor_.find_free_team(needs, campaign)) floor_.reserve(*team, campaign);
  return std::nullopt;
}

std::optional<Assignment> Scheduler::next_loan(Id campaign, Turn& turn, const Offer& offer) {
  std::erase_if(turn.loans, [](const std::shared_ptr<Loan>& loan) { return loan->is_withdrawn.load(); });
  if (turn.loans.empty()) return std::nullopt;
  const std::shared_ptr<Loan> loan = turn.loans.front();
  const std::optional<Team> team = gather(campaign, loan->job.kit.manifest().measure, offer, true);
  if (!team) return std::nullopt;
  // While the champion fails everywhere, a loan is how an agent finds out why.
  const auto doubt = turn.doubts.find(team->name);
  if (doubt != turn.doubts.end() && doubt->second.not_before_ms > lab_.clock().now_ms() && !turn.doubted)
    return std::nullopt;
  turn.loans.pop_front();
  loan->has_device = true;
  return Assignment{{campaign}, *team, loan->job, false, loan};
}

std::size_t Scheduler::count_waiting(const ledger::Campaign& campaign, const Turn& turn) const {
  if (campaign.state != "running") return 0;
  if (turn.doubted || !lab_.ledger().is_calibrated(campaign.id)) return turn.calibrating.empty() ? 1 : 0;
  return lab_.ledger().count_queued(campaign.id);
}

bool Scheduler::is_proven(Id campaign, const Turn& turn, const Team& team) const {
  const auto doubt = turn.doubts.find(team.name);
  return (doubt == turn.doubts.end() || doubt->second.reason.empty()) &&
         lab_.ledger().calibration(campaign, team.name);
}

std::optional<Assignment> Scheduler::next_job(Id campaign, Turn& turn, const Offer& offer) {
  const ledger::Campaign settings = lab_.ledger().campaign(campaign);
  if (settings.state == "running" && pause_at_limit(lab_, settings)) return std::nullopt;
  const std::size_t waiting = count_waiting(settings, turn);
  const bool is_due = is_comparison_due(settings, turn);
  if (waiting == 0 && !is_due && !(turn.proposer && settings.state == "running")) {
    turn.idle_in_version = offer.ledger_version;
    return std::nullopt;
  }
  const kit::Measure& needs = lab_.kit(campaign).manifest().measure;
  if (!expects_rigs_ && !floor_.can_judge(needs)) throw Error("{}", no_device_for(needs).reason);
  const std::optional<Team> team = gather(campaign, needs, offer, waiting > 0);
  if (!team) return std::nullopt;
  if (const auto doubt = turn.doubts.find(team->name);
      doubt != turn.doubts.end() && doubt->second.not_before_ms > lab_.clock().now_ms())
    return std::nullopt;
  if (settings.state == "paused") return comparison(settings, turn, *team);
  if (std::optional<Assignment> repair =
          needs_repair(lab_.ledger(), settings) ? next_repair(campaign, turn, *team) : std::nullopt)
    return repair;
  if (turn.doubted || !lab_.ledger().is_calibrated(campaign))
    return turn.calibrating.empty() ? std::optional(calibration(settings, turn, *team)) : std::nullopt;
  if (!is_proven(campaign, turn, *team)) {
    // Another device is calibrated only for a job that would otherwise wait.
    const bool is_spare =
        turn.calibrating.size() >= std::max<std::size_t>(waiting, 1) ||
        (waiting == 0 &&
         floor_.any_team(needs, [&](const Team& other) { return is_proven(campaign, turn, other); })) ||
        (waiting == 1 && floor_.find_free_team(needs, campaign, [&](const Team& other) {
          return is_proven(campaign, turn, other);
        }));
    return is_spare ? std::nullopt : std::optional(calibration(settings, turn, *team));
  }
  if (std::optional<Assignment> due = is_due ? comparison(settings, turn, *team) : std::nullopt) return due;
  return next_attempt(campaign, turn, *team);
}

std::optional<Assignment> Scheduler::next_repair(Id campaign, Turn& turn, const Team& team) {
  for (const ledger::Attempt& attempt : queued_repairs(lab_.ledger(), campaign)) {
    bool must_wait = false;
    if (auto assignment = assign(attempt, turn, team, must_wait)) {
      assignment->job.purpose = judge::Purpose::repair;
      return assignment;
    }
  }
  return std::nullopt;
}

std::optional<Assignment> Scheduler::next_attempt(Id campaign, Turn& turn, const Team& team) {
  // Verdicts that need no judge come in batches, so that a long queue of them keeps nobody else waiting.
  bool progressed = true;
  for (int batch = 0; progressed && batch < kBatchesAtATime; ++batch) {
    if (turn.proposer && !lab_.ledger().has_work(campaign)) {
      if (std::optional<Proposal> proposal = turn.proposer->propose(lab_, campaign))
        lab_.submit(campaign, std::move(*proposal));
    }
    progressed = false;
    for (const ledger::Attempt& attempt : lab_.ledger().queued_attempts(campaign, kQueueLookahead)) {
      bool must_wait = false;
      if (std::optional<Assignment> assignment = assign(attempt, turn, team, must_wait)) return assignment;
      progressed = progressed || !must_wait;
    }
  }
  return std::nullopt;
}

Assignment Scheduler::calibration(const ledger::Campaign& campaign, Turn& turn, const Team& team) {
  judge::Job job = lab_.job(campaign.id, judge::Purpose::calibrate);
  turn.calibrating.insert(team.name);
  return {{campaign.id, {}, job.champion, job.champion, campaign.epoch}, team, std::move(job)};
}

bool Scheduler::is_comparison_due(const ledger::Campaign& campaign, const Turn& turn) const {
  if (!measures_champions_ || turn.is_comparing || !is_open(campaign) ||
      !needs_comparison(lab_.ledger(), campaign))
    return false;
  // A campaign that stopped at a limit still gets its final figure, unless that would cost what is limited.
  return campaign.state == "running" || (!limits_time(campaign) && !reached_limit(lab_, campaign).empty());
}

std::optional<Assignment> Scheduler::comparison(const ledger::Campaign& campaign, Turn& turn,
                                                const Team& team) {
  const bool gives_way = turn.attempts_since_comparison < kAttemptsBetweenComparisons;
  if (gives_way && is_needed(team)) return std::nullopt;
  judge::Job job = lab_.job(campaign.id, judge::Purpose::compare);
  job.champion = job.baseline;
  turn.is_comparing = true;
  return Assignment{
      {campaign.id, {}, job.champion, job.candidate, campaign.epoch}, team, std::move(job), gives_way};
}

bool Scheduler::is_needed(const Team& team) const {
  return std::ranges::any_of(turns_, [&](const auto& entry) {
    const Id campaign = entry.first;
    const ledger::Campaign settings = lab_.ledger().campaign(campaign);
    if (entry.second.loans.empty() &&
        (!settings.blocked_by.empty() || count_waiting(settings, entry.second) == 0))
      return false;
    try {
      const kit::Measure& needs = lab_.kit(campaign).manifest().measure;
      const auto is_another = [&](const Team& other) {
        return other.name != team.name && is_proven(campaign, entry.second, other);
      };
      return floor_.team_for(team.rig, team.members.front(), needs) &&
             !floor_.find_free_team(needs, campaign, is_another);
    } catch (const Error&) {
      return false;  // Its own turn reports the damaged kit.
    }
  });
}

// Gives the attempt its verdict on the spot where that needs no judge.
std::optional<Assignment> Scheduler::assign(const ledger::Attempt& attempt, Turn& turn, const Team& team,
                                            bool& must_wait) {
  ledger::Ledger& ledger = lab_.ledger();
  judge::Job job = lab_.job(attempt.campaign, judge::Purpose::attempt);
  job.held_out_looks += turn.judging.size();
  Case subject{attempt.campaign, attempt.id, job.champion, attempt.commit,
               ledger.campaign(attempt.campaign).epoch};
  if (attempt.tries >= kMostTries) {
    decide(subject,
           without_judge(Verdict::error,
                         fmt::format("set aside, because judging it broke off {} times", attempt.tries)));
    return std::nullopt;
  }
  repo::Repository& git = lab_.repository(attempt.campaign);
  if (attempt.kind == "audit") {
    subject.champion = job.baseline = job.champion = git.parent_of(attempt.commit);
    job.candidate = attempt.commit;
    job.best.clear();
    ledger.set_state(attempt.id, "building", 1);
    turn.judging[attempt.id] = git.tree_id(attempt.commit);
    return Assignment{subject, team, std::move(job)};
  }
  const repo::Merge merge = git.merge(job.champion, attempt.commit);
  if (!merge.conflicts.empty()) {
    decide(subject,
           without_judge(Verdict::conflict,
                         fmt::format("it conflicts with the new champion in {}; write it again against that",
                                     one_line(join(merge.conflicts, ", ")))));
    return std::nullopt;
  }
  // The ledger will name it, so `git gc` must keep it.
  if (merge.commit != attempt.commit) git.set_reference("refs/merges/" + merge.commit, merge.commit);
  subject.commit = job.candidate = merge.commit;
  const std::string tree = git.tree_id(merge.commit);
  if (const std::optional<Id> earlier = ledger.find_judged_tree(attempt, job.champion, tree);
      earlier && !attempt.repeats) {
    decide(subject,
           without_judge(
               Verdict::duplicate,
               fmt::format("attempt {} has the same files, and was judged against this champion", *earlier)));
    return std::nullopt;
  }
  must_wait = std::ranges::any_of(turn.judging, [&](const auto& running) { return running.second == tree; });
  if (must_wait) return std::nullopt;

  job.clean_up = attempt.kind == "clean_up";
  if (!attempt.repeats) {
    for (const auto& [hash, id] : ledger.judged_artifacts(attempt, job.champion))
      job.measured_artifacts[hash] = fmt::format("attempt {}", id);
  }
  if (const std::optional<std::string> stored = ledger.calibration(attempt.campaign, team.name))
    job.calibration = judge::parse_calibration(*stored);
  // Counted now, so that a try which kills this process counts too.
  ledger.set_state(attempt.id, "building", 1);
  turn.judging[attempt.id] = tree;
  return Assignment{subject, team, std::move(job)};
}

bool Scheduler::is_wanted(const Assignment& assignment) const {
  const std::optional<std::int64_t>& deadline_ms = floor_.rigs().at(assignment.team.rig).deadline_ms;
  if (deadline_ms && *deadline_ms <= lab_.clock().now_ms()) return false;
  if (assignment.loan) return !assignment.loan->is_withdrawn;
  if (assignment.gives_way && is_needed(assignment.team)) return false;
  const Case& subject = assignment.subject;
  const ledger::Campaign campaign = lab_.ledger().campaign(subject.campaign);
  return is_open(campaign) && campaign.epoch == subject.epoch &&
         !(subject.attempt && lab_.ledger().attempt(*subject.attempt).ruling);
}

bool Scheduler::has_spare_time(const Assignment& assignment) const {
  // A proposer has its next idea ready, although the queue is empty.
  if (!assignment.subject.attempt || turns_.at(assignment.subject.campaign).proposer) return false;
  const ledger::Campaign campaign = lab_.ledger().campaign(assignment.subject.campaign);
  return campaign.state == "running" && !limits_time(campaign) && !is_needed(assignment.team);
}

std::set<Id> Scheduler::campaigns_being_judged() const {
  std::set<Id> campaigns;
  for (const auto& [campaign, turn] : turns_) {
    if (!turn.judging.empty()) campaigns.insert(campaign);
  }
  return campaigns;
}

bool Scheduler::is_busy() const {
  return std::ranges::any_of(turns_, [&](const auto& entry) {
    const auto& [campaign, turn] = entry;
    if (!turn.calibrating.empty() || !turn.judging.empty()) return true;
    const ledger::Campaign settings = lab_.ledger().campaign(campaign);
    return settings.state == "running" && settings.blocked_by.empty() && lab_.ledger().has_work(campaign);
  });
}

std::vector<Demand> Scheduler::demand() const {
  std::vector<Demand> all;
  for (const auto& [campaign, turn] : turns_) {
    const ledger::Campaign settings = lab_.ledger().campaign(campaign);
    // A kit that keeps failing is no reason to rent a machine, but a repair is.
    const bool is_hopeless =
        !settings.blocked_by.empty() && turn.failures > 0 &&
        (!needs_repair(lab_.ledger(), settings) || queued_repairs(lab_.ledger(), campaign).empty());
    const std::size_t waiting = is_hopeless ? 0 : count_waiting(settings, turn);
    // A device that is being calibrated takes one of them next.
    const std::size_t jobs = turn.loans.size() + waiting - std::min(waiting, turn.calibrating.size());
    try {
      if (jobs > 0) all.push_back({campaign, lab_.kit(campaign).manifest().measure, jobs});
    } catch (const Error&) {
      continue;  // Its own turn reports the damaged kit.
    }
  }
  return all;
}

std::vector<std::string> Scheduler::doubts_about(const std::string& rig, std::size_t device) const {
  std::vector<std::string> reasons;
  for (const auto& [campaign, turn] : turns_) {
    for (const auto& [name, doubt] : turn.doubts) {
      if (doubt.team.rig == rig && std::ranges::count(doubt.team.members, device) > 0 &&
          !doubt.reason.empty())
        reasons.push_back(fmt::format("it failed campaign {}: {}", campaign, doubt.reason));
    }
  }
  return reasons;
}

}  // namespace thermite::campaign
