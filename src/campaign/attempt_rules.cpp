#include "campaign/attempt_rules.hpp"

#include <cmath>

#include "base/text.hpp"
#include "campaign/history.hpp"
#include "campaign/holds.hpp"
#include "campaign/inspection.hpp"
#include "campaign/refused_changes.hpp"
#include "campaign/whole_change.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::campaign {
namespace {

// While it waited, an attempt that builds on it was promoted.
std::string describe_overtaking(const Ledger& ledger, const repo::Repository& git, const Attempt& attempt) {
  if (const std::optional<Id> carrier = find_carrier(ledger, git, attempt)) return describe_carrier(*carrier);
  return "its change entered the champion with a later win, and was undone with it; judging it again tries "
         "its own change alone";
}

// Else whatever a lane adds to a held win would win too, wear the held-out cases and wait for the owner.
void add_held_gains(DataFolder& data, const Attempt& attempt, judge::Job& job) {
  const Ledger& ledger = data.ledger();
  if (!ledger.agents.find_maker(attempt.id) || attempt.is_approved) return;
  for (const Attempt& held :
       held_ancestors(data, {attempt.campaign, attempt.id, job.champion, job.candidate})) {
    const Ruling win = last_win(ledger, held.id).value();
    for (const judge::MetricResult& metric :
         judge::parse_metrics(ledger.rulings.evidence_summary(win.id), false)) {
      if (metric.role == kit::MetricRole::goal && std::isfinite(metric.estimate.gain))
        job.held_gains[metric.name] = std::max(job.held_gains[metric.name], metric.estimate.gain);
    }
  }
}

// Is merged with the champion, and may become the next.
class ProposedChange : public AttemptRules {
 public:
  ProposedChange(judge::Purpose purpose, bool is_clean_up) : purpose_(purpose), is_clean_up_(is_clean_up) {}

  std::optional<Judgement> prepare(DataFolder& data, const Attempt& attempt, judge::Job& job) const override {
    repo::Repository& git = data.repository(attempt.campaign);
    if (git.descends(job.champion, attempt.commit))
      return without_judge(Verdict::unchanged, describe_overtaking(data.ledger(), git, attempt));
    const repo::Merge merge = git.merge(job.champion, attempt.commit);
    if (!merge.conflicts.empty()) return without_judge(Verdict::conflict, describe_conflict(merge));
    // The ledger will name it, so `git gc` must keep it.
    if (merge.commit != attempt.commit) git.set_reference("refs/merges/" + merge.commit, merge.commit);
    job.candidate = merge.commit;
    job.purpose = purpose_;
    job.clean_up = is_clean_up_;
    add_held_gains(data, attempt, job);
    const std::optional<Id> earlier =
        data.ledger().rulings.find_judged_tree(attempt, job.champion, git.tree_id(merge.commit));
    if (!earlier || attempt.repeats) return std::nullopt;
    return without_judge(
        Verdict::duplicate,
        fmt::format("attempt {} has the same files, and was judged against this champion", *earlier));
  }

  void add_judged_builds(const Ledger& ledger, Assignment& assignment) const override {
    const Attempt attempt = ledger.attempt(*assignment.subject.attempt);
    if (attempt.repeats) return;
    for (const auto& [hash, id] : ledger.rulings.judged_artifacts(attempt, assignment.job.champion))
      assignment.job.measured_artifacts[hash] = fmt::format("attempt {}", id);
  }

  bool calibrates() const override { return true; }
  bool is_worth_retrying(const Judgement&) const override { return true; }

  Notice::Kind record(DataFolder& data, const Case& subject, Judgement& judgement) const override {
    if (is_win(judgement.verdict)) {
      if (data.ledger().campaign(subject.campaign).champion != subject.champion)
        return queue_again(data, subject, judgement);
      if (const std::string cause = find_refused_change(data, subject); !cause.empty())
        require_review(judgement, cause);
      if (hold_if_needed(data, subject, judgement)) return Notice::Kind::held;
      judgement = as_approved(std::move(judgement));
    }
    settle_with_ancestors(data, subject, judgement);
    return Notice::Kind::decided;
  }

 private:
  static Notice::Kind queue_again(DataFolder& data, const Case& subject, Judgement& win) {
    win.verdict = Verdict::inconclusive;
    win.reason = "it beat a champion that has since been replaced, so it is judged again: " + win.reason;
    data.ledger().atomically([&] {
      data.ledger().attempts.set_state(*subject.attempt, AttemptState::queued, -1);
      data.note(subject, win);
    });
    return Notice::Kind::rejudging;
  }

  judge::Purpose purpose_;
  bool is_clean_up_;
};

// Old code against the code before it.
class AuditedKeep : public AttemptRules {
 public:
  std::optional<Judgement> prepare(DataFolder& data, const Attempt& attempt, judge::Job& job) const override {
    job.baseline = job.champion = data.repository(attempt.campaign).parent_of(attempt.commit);
    job.best.clear();
    job.calibration.reset();
    return std::nullopt;
  }

  void add_judged_builds(const Ledger&, Assignment&) const override {}
  bool calibrates() const override { return false; }
  // Old code that no longer builds will not on another try.
  bool is_worth_retrying(const Judgement& error) const override { return !error.is_project_broken; }

  Notice::Kind record(DataFolder& data, const Case& subject, Judgement& judgement) const override {
    judgement = settle_audit(data, subject, std::move(judgement));
    return Notice::Kind::decided;
  }
};

}  // namespace

const AttemptRules& AttemptRules::of(const Ledger& ledger, const Attempt& attempt) {
  static const ProposedChange change(judge::Purpose::attempt, false);
  static const ProposedChange clean_up(judge::Purpose::attempt, true);
  static const ProposedChange repair(judge::Purpose::repair, false);
  static const AuditedKeep audit;
  if (attempt.kind == AttemptKind::audit) return audit;
  // Once the project works, a repair that still waits has to win as any change does.
  if (attempt.kind == AttemptKind::repair && needs_repair(ledger, ledger.campaign(attempt.campaign)))
    return repair;
  return attempt.kind == AttemptKind::clean_up ? clean_up : change;
}

}  // namespace thermite::campaign
