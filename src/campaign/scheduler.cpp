#include "campaign/scheduler.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "campaign/holds.hpp"
#include "campaign/inspection.hpp"
#include "campaign/keep_audit.hpp"
#include "campaign/limits.hpp"
#include "campaign/standing.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::campaign {
namespace {

using judge::Verdict;

constexpr std::int64_t kFirstPauseMs = 1000;
constexpr int kMostDoublings = 9;
constexpr std::int64_t kQueueLookahead = 16;
constexpr int kBatchesAtATime = 4;
// A verdict that took no time still costs its turn.
constexpr double kLeastChargeSeconds = 0.01;

bool is_audit(Lab& lab, const Case& subject) {
  return subject.attempt && lab.ledger().attempt(*subject.attempt).kind == "audit";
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
}

void Scheduler::notify(Notice::Kind kind, const Case& subject, const judge::Judgement& judgement) const {
  if (on_notice_) on_notice_({kind, subject, judgement});
}

std::optional<Assignment> Scheduler::next(const std::string& rig) {
  std::vector<std::pair<double, Id>> order;
  for (auto& [campaign, turn] : turns_) {
    // Idle time earns no credit, or a newcomer would hold the rigs until it had caught up.
    turn.used_seconds = std::max(turn.used_seconds, level_seconds_);
    if (turn.not_before_ms <= lab_.clock().now_ms()) order.emplace_back(turn.used_seconds, campaign);
  }
  std::ranges::sort(order);
  for (const auto& [used_seconds, campaign] : order) {
    try {
      if (std::optional<Assignment> assignment = next_of(campaign, turns_.at(campaign), rig)) {
        level_seconds_ = used_seconds;
        return assignment;
      }
    } catch (const Error& failure) {
      // One campaign's damaged kit or repository must not stop the others.
      block({campaign}, without_judge(Verdict::error, failure.what()));
    }
  }
  return std::nullopt;
}

std::optional<Assignment> Scheduler::next_of(Id campaign, Turn& turn, const std::string& rig) {
  const ledger::Campaign settings = lab_.ledger().campaign(campaign);
  if (settings.state == "paused") return comparison(campaign, turn, rig);
  if (settings.state != "running" || pause_at_limit(lab_, settings)) return std::nullopt;
  if (needs_repair(lab_.ledger(), settings)) {
    for (const ledger::Attempt& attempt :
         lab_.ledger().find_attempts({.campaign = campaign, .state = "queued"}, {}, kQueueLookahead).items) {
      bool must_wait = false;
      if (auto assignment = attempt.kind == "repair" ? assign(attempt, turn, rig, must_wait) : std::nullopt) {
        assignment->job.purpose = judge::Purpose::repair;
        return assignment;
      }
    }
  }
  if (turn.doubted || !lab_.ledger().calibration(campaign, rig)) {
    if (turn.doubted && !turn.calibrating.empty()) return std::nullopt;
    judge::Job job = lab_.job(campaign, judge::Purpose::calibrate);
    turn.calibrating.insert(rig);
    return Assignment{{campaign, {}, job.champion, job.champion, settings.epoch}, rig, std::move(job)};
  }
  if (std::optional<Assignment> due = comparison(campaign, turn, rig)) return due;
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
      if (std::optional<Assignment> assignment = assign(attempt, turn, rig, must_wait)) return assignment;
      progressed = progressed || !must_wait;
    }
  }
  return std::nullopt;
}

std::optional<Assignment> Scheduler::comparison(Id campaign, Turn& turn, const std::string& rig) {
  if (!measures_champions_ || turn.is_comparing) return std::nullopt;
  const ledger::Campaign settings = lab_.ledger().campaign(campaign);
  const bool gives_way = turn.attempts_since_comparison < kAttemptsBetweenComparisons;
  if (!needs_comparison(lab_.ledger(), settings) || (gives_way && is_busy())) return std::nullopt;
  // A campaign that stopped at a limit still gets its final figure, unless that would cost what is limited.
  const bool limits_time = settings.limits.judging_seconds > 0 || settings.limits.working_seconds > 0;
  if (settings.state == "paused" && (limits_time || reached_limit(lab_, settings).empty()))
    return std::nullopt;
  judge::Job job = lab_.job(campaign, judge::Purpose::compare);
  job.champion = job.baseline;
  turn.is_comparing = true;
  return Assignment{
      {campaign, {}, job.champion, job.candidate, settings.epoch}, rig, std::move(job), gives_way};
}

// Gives the attempt its verdict on the spot where that needs no judge.
std::optional<Assignment> Scheduler::assign(const ledger::Attempt& attempt, Turn& turn,
                                            const std::string& rig, bool& must_wait) {
  ledger::Ledger& ledger = lab_.ledger();
  judge::Job job = lab_.job(attempt.campaign, judge::Purpose::attempt);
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
    return Assignment{subject, rig, std::move(job)};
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
  if (const std::optional<std::string> stored = ledger.calibration(attempt.campaign, rig))
    job.calibration = judge::parse_calibration(*stored);
  // Counted now, so that a try which kills this process counts too.
  ledger.set_state(attempt.id, "building", 1);
  turn.judging[attempt.id] = tree;
  return Assignment{subject, rig, std::move(job)};
}

void Scheduler::progress(const Assignment& assignment, judge::Phase phase) {
  if (assignment.subject.attempt && (phase == judge::Phase::measuring || phase == judge::Phase::confirming)) {
    lab_.ledger().set_state(*assignment.subject.attempt, std::string(judge::to_string(phase)));
  }
}

void Scheduler::abandon(const Assignment& assignment) {
  Turn& turn = turns_.at(assignment.subject.campaign);
  turn.calibrating.erase(assignment.rig);
  if (assignment.job.purpose == judge::Purpose::compare) turn.is_comparing = false;
  if (!assignment.subject.attempt) return;
  turn.judging.erase(*assignment.subject.attempt);
  lab_.ledger().set_state(*assignment.subject.attempt, "queued", -1);
}

bool Scheduler::is_wanted(const Assignment& assignment) const {
  if (assignment.gives_way && is_busy()) return false;
  const Case& subject = assignment.subject;
  const ledger::Campaign campaign = lab_.ledger().campaign(subject.campaign);
  return is_open(campaign) && campaign.epoch == subject.epoch &&
         !(subject.attempt && lab_.ledger().attempt(*subject.attempt).ruling);
}

void Scheduler::finish(const Assignment& assignment, judge::Judgement judgement) {
  if (!is_wanted(assignment)) return abandon(assignment);
  Turn& turn = turns_.at(assignment.subject.campaign);
  turn.used_seconds += std::max(judgement.seconds, kLeastChargeSeconds);
  turn.calibrating.erase(assignment.rig);
  turn.judging.erase(assignment.subject.attempt.value_or(0));
  // An audit's is of old code.
  if (judgement.calibration && !is_audit(lab_, assignment.subject)) {
    lab_.ledger().set_calibration(assignment.subject.campaign, assignment.rig,
                                  judge::to_json(*judgement.calibration));
  }
  if (assignment.subject.attempt) {
    finish_attempt(assignment, std::move(judgement));
    ++turn.attempts_since_comparison;
  } else if (assignment.job.purpose == judge::Purpose::compare) {
    lab_.note(assignment.subject, judgement);
    turn.is_comparing = false;
    turn.attempts_since_comparison = 0;
  } else {
    finish_calibration(assignment, judgement);
  }
}

void Scheduler::finish_calibration(const Assignment& assignment, const judge::Judgement& judgement) {
  const Case& subject = assignment.subject;
  lab_.note(subject, judgement);
  if (judgement.verdict == Verdict::error) return block(subject, judgement);
  turns_.at(subject.campaign).doubted = false;
  lab_.ledger().set_blocked(subject.campaign, "");
  notify(Notice::Kind::calibrated, subject, judgement);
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
    // If the champion is what fails, the queue should wait for it rather than burn its tries.
    turn.doubted = turn.failures >= 2;
    return notify(Notice::Kind::retrying, subject, judgement);
  }
  turn.failures = 0;
  const ledger::Campaign campaign = lab_.ledger().campaign(subject.campaign);
  if (judgement.verdict == Verdict::promoted && campaign.champion != subject.champion) {
    judgement.verdict = Verdict::inconclusive;
    judgement.reason =
        "it beat a champion that has since been replaced, so it is judged again: " + judgement.reason;
    lab_.ledger().set_state(attempt, "queued", -1);
    lab_.note(subject, judgement);
    return notify(Notice::Kind::rejudging, subject, judgement);
  }
  if (judgement.verdict == Verdict::promoted && hold_if_needed(lab_, subject, judgement))
    return notify(Notice::Kind::held, subject, judgement);
  decide(subject, judgement);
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
  turn.not_before_ms = lab_.clock().now_ms() + (kFirstPauseMs << std::min(turn.failures++, kMostDoublings));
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

}  // namespace thermite::campaign
