#include "campaign/combining.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "campaign/inspection.hpp"
#include "campaign/refused_changes.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::campaign {
namespace {

constexpr const char* kCombiner = "thermite";
constexpr std::int64_t kRecentAttempts = 60;
// A promising combination gets four budgets, and so half the noise.
constexpr double kShareOfDetectable = 0.5;
// After one that did not win, the next must promise this much more than that one now does.
constexpr double kGrowthOfARetry = 1.25;

using Changes = std::vector<std::pair<Id, double>>;

// Its figures say what its changes gain, and nothing else spoke against it.
bool is_plainly_measured(const Attempt& attempt) {
  using enum Verdict;
  return attempt.verdict == promoted || attempt.verdict == inconclusive || attempt.verdict == no_gain ||
         attempt.verdict == slower;
}

// Its own, or its parts, and those of the attempts that it builds on and brought along.
Changes changes_in(const Ledger& ledger, const repo::Repository& git, Attempt attempt, const Ruling& ruling) {
  constexpr std::size_t kMostChanges = 100;
  Changes changes;
  while (changes.size() < kMostChanges) {
    const std::vector<ledger::Part> parts = ledger.lines.parts_of(attempt.id);
    for (auto part = parts.rbegin(); part != parts.rend(); ++part)
      changes.emplace_back(part->attempt, part->is_undone ? -1 : 1);
    if (parts.empty()) changes.emplace_back(attempt.repeats.value_or(attempt.id), 1);
    if (!attempt.parent) break;
    attempt = ledger.attempt(*attempt.parent);
    if (attempt.commit.empty() || attempt.verdict == Verdict::promoted ||
        !has_brought_in(git, ruling, attempt.commit))
      break;
  }
  std::ranges::reverse(changes);
  return changes;
}

double standard_error(const judge::MetricResult& metric, const judge::Calibration& calibration) {
  // An interval that holds whenever one looks is about this wide, and a robust mean this much noisier than a
  // plain one.
  constexpr double kErrorsInAnInterval = 10;
  constexpr double kCostOfRobustness = 1.15;
  const double width = metric.estimate.high - metric.estimate.low;
  const auto known = calibration.metrics.find(metric.name);
  const double units = std::max(
      1.0, static_cast<double>(metric.estimate.pairs) / static_cast<double>(calibration.block_pairs));
  const double noise = known == calibration.metrics.end()
                           ? 0
                           : kCostOfRobustness * known->second.relative_noise / std::sqrt(units);
  return std::max(std::isfinite(noise) ? noise : 0, std::isfinite(width) ? width / kErrorsInAnInterval : 0);
}

double gain_needed(const kit::Metric& goal, const Judgement& check) {
  double bar = goal.min_gain.relative ? goal.min_gain.amount : 0;
  for (const judge::MetricResult& metric : check.metrics) {
    if (metric.name == goal.name && !goal.min_gain.relative && metric.estimate.reference != 0)
      bar = goal.min_gain.amount / std::abs(metric.estimate.reference);
  }
  if (!check.calibration || !check.calibration->metrics.contains(goal.name)) return bar;
  const double detectable = check.calibration->metrics.at(goal.name).detectable_gain;
  return bar + (std::isfinite(detectable) ? kShareOfDetectable * std::max(detectable - bar, 0.0) : 0);
}

}  // namespace

// The changes to try together for one goal.
class Combiner::Selection {
 public:
  Selection(DataFolder& data, const Campaign& campaign, const std::map<Id, Measured>& measured)
      : data_(data), campaign_(campaign), measured_(measured), merged_(campaign.champion) {}

  // False if there are none that promise enough.
  bool choose(const std::vector<Attempt>& recent, const kit::Metric& goal, const Judgement& check) {
    estimate(recent, goal, check.calibration.value_or(judge::Calibration()));
    const double needed = std::max(gain_needed(goal, check), kGrowthOfARetry * gain_of(last_lost_));
    // Smaller ones would add more code than gain.
    const double least = gain_needed(goal, check) / static_cast<double>(2 * campaign_.most_combined);
    std::multimap<double, std::pair<Id, double>, std::greater<>> ranked;
    for (const auto& [id, effect] : effects_) {
      const double sign = entered_.contains(id) ? -1 : 1;
      if (sign * effect > least && !barred_.contains(id)) ranked.emplace(sign * effect, std::pair(id, sign));
    }
    double most = 0;
    for (std::int64_t count = 0; const auto& [gain, change] : ranked)
      most += count++ < campaign_.most_combined ? gain : 0;
    if (most < needed) return false;
    for (const auto& [gain, change] : ranked) {
      if (!take({change}) && change.second > 0) take(with_its_ground(change.first));
    }
    // One that was judged as it is would only be a duplicate.
    const auto is_the_same = [&](const auto& each) {
      return std::ranges::is_permutation(each.second.changes, taken_);
    };
    return !taken_.empty() && gain_of(taken_) >= needed && std::ranges::none_of(measured_, is_the_same);
  }

  void submit() {
    Ledger& ledger = data_.ledger();
    std::vector<std::string> titles;
    std::string hypothesis =
        fmt::format("Code put this together, and expects a gain of {}:\n", format_gain(gain_of(taken_)));
    for (const auto& [id, sign] : taken_) {
      titles.push_back((sign < 0 ? "Undo: " : "") + ledger.attempt(id).title);
      hypothesis +=
          fmt::format("\n- {} from attempt {}: {}", format_gain(sign * effects_.at(id)), id, titles.back());
    }
    Attempt attempt{.campaign = campaign_.id,
                    .parent = campaign_.champion_attempt,
                    .title = one_line(join(titles, "; "), 200),
                    .hypothesis = hypothesis,
                    .author = kCombiner};
    attempt.commit =
        data_.repository(campaign_.id)
            .replay(campaign_.champion, merged_, campaign_.champion, attempt.title + "\n\n" + hypothesis)
            .commit;
    ledger.atomically([&] {
      attempt.id = data_.submit({attempt});
      for (const auto& [id, sign] : taken_) ledger.save(ledger::Part{0, attempt.id, id, sign < 0});
    });
  }

 private:
  void estimate(const std::vector<Attempt>& recent, const kit::Metric& goal,
                const judge::Calibration& calibration) {
    std::vector<Observation> observations;
    for (auto attempt = recent.rbegin(); attempt != recent.rend(); ++attempt) {
      if (!measured_.contains(attempt->id)) {
        bar_parts_of(*attempt);
        continue;
      }
      const Measured& measured = measured_.at(attempt->id);
      const bool is_combination = data_.ledger().lines.is_combination(attempt->id);
      const auto metric = std::ranges::find(measured.metrics, goal.name, &judge::MetricResult::name);
      // Nobody knows which part of a combination broke it.
      if (!is_plainly_measured(*attempt) || attempt->is_undone || !attempt->withdrawn.empty()) {
        if (is_combination && attempt->withdrawn.empty() && has_withdrawn_part(measured)) continue;
        for (const auto& [id, sign] : measured.changes) {
          if (is_combination || attempt->is_undone || id == attempt->id) barred_.insert(id);
        }
        continue;
      }
      if (metric == measured.metrics.end() || !std::isfinite(metric->estimate.gain)) continue;
      Observation& seen = observations.emplace_back(Observation{{},
                                                                metric->estimate.gain,
                                                                standard_error(*metric, calibration),
                                                                attempt->verdict == Verdict::promoted});
      for (const auto& [id, sign] : measured.changes) {
        if (sign < 0 || !entered_.contains(id) || entered_.at(id) > measured.ruling.id)
          seen.changes[id] = sign;
      }
      if (attempt->verdict == Verdict::promoted) note_win(measured);
      if (is_combination && measured.ruling.champion == campaign_.champion) last_lost_ = measured.changes;
    }
    effects_ = estimate_effects(observations);
  }

  // Then that part is to blame, and the others may be tried without it.
  bool has_withdrawn_part(const Measured& combination) const {
    return std::ranges::any_of(combination.changes, [&](const auto& change) {
      return !data_.ledger().attempt(change.first).withdrawn.empty();
    });
  }

  // Of a combination that was held, refused or could not be judged, which would else come back as it was.
  void bar_parts_of(const Attempt& attempt) {
    if (attempt.is_stale || attempt.verdict == Verdict::conflict) return;
    for (const ledger::Part& part : data_.ledger().lines.parts_of(attempt.id)) barred_.insert(part.attempt);
  }

  void note_win(const Measured& win) {
    for (const auto& [id, sign] : win.changes) {
      if (sign > 0) entered_.emplace(id, win.ruling.id);
      if (sign < 0) barred_.insert(id);
    }
  }

  double gain_of(const Changes& changes) const {
    double sum = 0;
    for (const auto& [id, sign] : changes) sum += effects_.contains(id) ? sign * effects_.at(id) : 0;
    return sum;
  }

  // With the steps that it was built on, without which it does not merge.
  Changes with_its_ground(Id id) const {
    Changes changes = measured_.contains(id) ? measured_.at(id).changes : Changes();
    std::erase_if(changes, [&](const auto& change) {
      return entered_.contains(change.first) || std::ranges::count(taken_, change) > 0;
    });
    return changes.size() > 1 && gain_of(changes) > 0 ? changes : Changes();
  }

  // All of them or none.
  bool take(const Changes& changes) {
    if (std::ssize(taken_) + std::ssize(changes) > campaign_.most_combined) return false;
    repo::Repository& git = data_.repository(campaign_.id);
    std::string merged = merged_;
    for (const auto& [id, sign] : changes) {
      const Attempt attempt = data_.ledger().attempt(id);
      // A combination is one new commit, in which nobody would see that a held or refused change came along.
      const Case whole{campaign_.id, id, campaign_.champion, attempt.commit};
      if (!is_plainly_measured(attempt) || !attempt.withdrawn.empty() || barred_.contains(id) ||
          !held_ancestors(data_, whole).empty())
        return false;
      const std::string parent = git.parent_of(attempt.commit);
      if (sign > 0 && !find_refused_change(data_, {campaign_.id, id, parent, attempt.commit}).empty())
        return false;
      const std::string next = sign > 0 ? git.replay(parent, attempt.commit, merged, attempt.title).commit
                                        : git.replay(attempt.commit, parent, merged, attempt.title).commit;
      if (next.empty() || git.tree_id(next) == git.tree_id(merged)) return false;
      merged = next;
    }
    merged_ = merged;
    taken_.insert(taken_.end(), changes.begin(), changes.end());
    return true;
  }

  DataFolder& data_;
  const Campaign& campaign_;
  const std::map<Id, Measured>& measured_;
  std::map<Id, double> effects_;
  std::map<Id, Id> entered_;  // The changes that the champion holds, each with the ruling that promoted it.
  std::set<Id> barred_;
  Changes last_lost_;
  Changes taken_;
  std::string merged_;
};

void Combiner::read_recent(DataFolder& data, const Campaign& campaign, const std::vector<Attempt>& recent) {
  const Ledger& ledger = data.ledger();
  std::erase_if(measured_, [&](const auto& each) {
    return each.first < recent.back().id || each.second.ruling.epoch != campaign.epoch;
  });
  for (const Attempt& attempt : recent) {
    if (!attempt.ruling || attempt.kind != AttemptKind::change || attempt.commit.empty() ||
        measured_.contains(attempt.id))
      continue;
    const Ruling ruling = ledger.ruling(*attempt.ruling);
    // A conflict or an error says nothing of the change.
    if (ruling.epoch != campaign.epoch || ruling.commit.empty() || attempt.verdict == Verdict::error ||
        attempt.verdict == Verdict::conflict)
      continue;
    // Only what agents may see, since they see what is combined.
    measured_[attempt.id] = {ruling, changes_in(ledger, data.repository(campaign.id), attempt, ruling),
                             judge::parse_metrics(ledger.rulings.evidence_summary(ruling.id), false)};
  }
}

void Combiner::combine(DataFolder& data, const Campaign& campaign) {
  const Ledger& ledger = data.ledger();
  if (campaign.most_combined == 0 || campaign.state != CampaignState::running ||
      !campaign.blocked_by.empty() || std::exchange(judged_, campaign.judged) == campaign.judged ||
      ledger.champions.next_carry(campaign.id))
    return;
  const std::vector<Attempt> recent = ledger.attempts.find({campaign.id}, {}, kRecentAttempts).items;
  const auto is_waiting = [&](const Attempt& attempt) {
    return !attempt.ruling && attempt.state != AttemptState::held && !attempt.is_stale &&
           ledger.lines.is_combination(attempt.id);
  };
  if (recent.size() < 2 || std::ranges::any_of(recent, is_waiting)) return;
  read_recent(data, campaign, recent);
  const Judgement check = champion_check(ledger, campaign).value_or(Judgement());
  for (const kit::Metric& goal : data.kit(campaign.id).manifest().metrics) {
    if (Selection selection(data, campaign, measured_);
        goal.role == kit::MetricRole::goal && selection.choose(recent, goal, check))
      return selection.submit();
  }
}

}  // namespace thermite::campaign
