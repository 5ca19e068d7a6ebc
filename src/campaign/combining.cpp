#include "campaign/combining.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "campaign/inspection.hpp"
#include "campaign/refused_changes.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::campaign {
namespace {

constexpr std::int64_t kRecentAttempts = 60;
// Of its interval's half width. About a third of the changes that do nothing get this far.
constexpr double kLeastShareOfDoubt = 0.15;
// The judge finds the detectable gain nearly always, and this share of it often enough.
constexpr double kShareOfDetectable = 0.7;

// A change that may gain, as the difference between two commits.
struct Piece {
  Id attempt = 0;
  std::string from;
  std::string to;
  double gain = 0;
  double doubt = 0;
  std::string title;
  bool was_judged_alone = true;
};

struct Measured {
  Ruling ruling;
  double gain = 0;
  double doubt = 0;
};

// Only by what agents may see, since they see what is combined.
std::optional<Measured> measured(const Ledger& ledger, const Attempt& attempt, const std::string& goal) {
  if (!attempt.ruling || !attempt.gain) return std::nullopt;
  for (const judge::MetricResult& metric :
       judge::parse_metrics(ledger.rulings.evidence_summary(*attempt.ruling), false)) {
    const double doubt = (metric.estimate.high - metric.estimate.low) / 2;
    if (metric.name == goal && std::isfinite(metric.estimate.gain))
      return Measured{ledger.ruling(*attempt.ruling), metric.estimate.gain, std::isfinite(doubt) ? doubt : 0};
  }
  return std::nullopt;
}

// What each step of an attempt did on its own: its own first, and then those that it built on and brought
// along.
std::vector<Piece> steps_of(DataFolder& data, Attempt step, const Measured& whole, const std::string& goal) {
  constexpr std::size_t kMostSteps = 20;
  const Ledger& ledger = data.ledger();
  const repo::Repository& git = data.repository(step.campaign);
  std::vector<Piece> steps;
  for (std::optional<Measured> with = whole; with && steps.size() < kMostSteps;) {
    const Attempt parent = step.parent ? ledger.attempt(*step.parent) : Attempt();
    const bool came_along = !parent.commit.empty() && has_brought_in(git, whole.ruling, parent.commit);
    const std::optional<Measured> without =
        came_along ? measured(ledger, parent, goal) : std::optional(Measured());
    // Gains against two champions cannot be subtracted.
    if (!without || (came_along && without->ruling.champion != with->ruling.champion)) {
      steps.push_back({step.id});
    } else {
      steps.push_back({step.id, git.parent_of(step.commit), step.commit, with->gain - without->gain,
                       std::hypot(with->doubt, without->doubt), step.title, false});
    }
    with = came_along ? without : std::nullopt;
    step = parent;
  }
  return steps;
}

// A loss that an attempt built on hides its gain or, if it won all the same, is now in the champion.
std::vector<Piece> pieces_of(DataFolder& data, const Attempt& attempt, const Measured& whole,
                             const std::string& goal) {
  const std::vector<Piece> steps = steps_of(data, attempt, whole, goal);
  if (attempt.verdict != Verdict::promoted) {
    if (steps.size() > 1 && steps.front().gain > std::max(whole.gain, 0.0)) return {steps.front()};
    return {{attempt.id, whole.ruling.champion, whole.ruling.commit, whole.gain, whole.doubt, attempt.title}};
  }
  std::vector<Piece> undone;
  undone.reserve(steps.size());
  for (const Piece& step : steps)
    undone.push_back({attempt.id, step.to, step.from, -step.gain, step.doubt,
                      fmt::format("Undo attempt {}", step.attempt), false});
  return undone;
}

// The largest gain first.
std::vector<Piece> pieces_for(DataFolder& data, const Campaign& campaign, const std::string& goal) {
  const Ledger& ledger = data.ledger();
  std::vector<Piece> pieces;
  for (const Attempt& attempt : ledger.attempts.find({campaign.id}, {}, kRecentAttempts).items) {
    const bool is_near = attempt.verdict == Verdict::inconclusive || attempt.verdict == Verdict::no_gain;
    const bool may_hide_a_gain =
        attempt.verdict == Verdict::slower || (attempt.verdict == Verdict::promoted && !attempt.is_undone);
    if (attempt.kind != AttemptKind::change || !attempt.withdrawn.empty() || (!is_near && !may_hide_a_gain) ||
        ledger.lines.is_part(attempt.id))
      continue;
    const bool has_steps = attempt.parent && ledger.attempt(*attempt.parent).verdict != Verdict::promoted;
    if (!has_steps && !(is_near && attempt.gain > 0)) continue;
    const std::optional<Measured> whole = measured(ledger, attempt, goal);
    if (!whole || whole->ruling.epoch != campaign.epoch || whole->ruling.commit.empty()) continue;
    for (Piece& piece : pieces_of(data, attempt, *whole, goal)) {
      if (piece.gain > kLeastShareOfDoubt * piece.doubt) pieces.push_back(std::move(piece));
    }
  }
  std::ranges::stable_sort(pieces, std::greater(), &Piece::gain);
  return pieces;
}

double gain_needed(const kit::Metric& goal, const std::optional<Judgement>& check) {
  double bar = goal.min_gain.relative ? goal.min_gain.amount : 0;
  if (!check || !check->calibration || !check->calibration->metrics.contains(goal.name)) return bar;
  for (const judge::MetricResult& metric : check->metrics) {
    if (metric.name == goal.name && !goal.min_gain.relative && metric.estimate.reference != 0)
      bar = goal.min_gain.amount / std::abs(metric.estimate.reference);
  }
  const double detectable = check->calibration->metrics.at(goal.name).detectable_gain;
  return std::max(bar, std::isfinite(detectable) ? kShareOfDetectable * detectable : 0);
}

double sum_of_gains(const std::vector<Piece>& pieces) {
  double sum = 0;
  for (const Piece& piece : pieces) sum += piece.gain;
  return sum;
}

bool is_worth_judging(const std::vector<Piece>& pieces, double needed) {
  return !pieces.empty() && (pieces.size() > 1 || !pieces.front().was_judged_alone) &&
         sum_of_gains(pieces) >= needed;
}

Id submit_combination(DataFolder& data, const Campaign& campaign, const std::vector<Piece>& pieces,
                      const std::string& merged) {
  std::vector<std::string> titles;
  std::string hypothesis = fmt::format("Code put this together, since its estimates add up to {}:\n",
                                       format_gain(sum_of_gains(pieces)));
  for (const Piece& piece : pieces) {
    titles.push_back(piece.title);
    hypothesis +=
        fmt::format("\n- From attempt {}, {}: {}", piece.attempt, format_gain(piece.gain), piece.title);
  }
  Attempt attempt{.campaign = campaign.id,
                  .parent = campaign.champion_attempt,
                  .title = one_line(join(titles, "; "), 200),
                  .hypothesis = hypothesis,
                  .author = kCombiner};
  attempt.commit =
      data.repository(campaign.id)
          .replay(campaign.champion, merged, campaign.champion, attempt.title + "\n\n" + hypothesis)
          .commit;
  data.ledger().atomically([&] {
    attempt.id = data.submit({attempt});
    for (const Piece& piece : pieces) data.ledger().save(ledger::Part{0, attempt.id, piece.attempt});
  });
  return attempt.id;
}

}  // namespace

std::optional<Id> combine_near_misses(DataFolder& data, const Campaign& campaign) {
  const Ledger& ledger = data.ledger();
  if (campaign.most_combined == 0 || campaign.state != CampaignState::running ||
      !campaign.blocked_by.empty() || ledger.champions.next_carry(campaign.id))
    return std::nullopt;
  for (const Attempt& last :
       ledger.attempts.find({.campaign = campaign.id, .author = kCombiner}, {}, 1).items) {
    if (!last.ruling && last.state != AttemptState::held) return std::nullopt;
  }
  const kit::Manifest& kit = data.kit(campaign.id).manifest();
  for (const kit::Metric& goal : kit.metrics) {
    if (goal.role != kit::MetricRole::goal) continue;
    const std::vector<Piece> pieces = pieces_for(data, campaign, goal.name);
    const double needed = pieces.empty() ? 0 : gain_needed(goal, champion_check(ledger, campaign));
    if (!is_worth_judging(pieces, needed)) continue;
    repo::Repository& git = data.repository(campaign.id);
    std::vector<Piece> taken;
    std::string merged = campaign.champion;
    for (const Piece& piece : pieces) {
      // A combination is one new commit, in which nobody would see that such a change came along.
      const Case change{campaign.id, piece.attempt, piece.from, piece.to};
      if (std::ssize(taken) == campaign.most_combined || find_held_ancestor(data, change) ||
          !find_refused_change(data, change).empty())
        continue;
      const std::string next = git.replay(piece.from, piece.to, merged, piece.title).commit;
      if (next.empty() || git.tree_id(next) == git.tree_id(merged)) continue;
      merged = next;
      taken.push_back(piece);
    }
    if (is_worth_judging(taken, needed)) return submit_combination(data, campaign, taken, merged);
  }
  return std::nullopt;
}

}  // namespace thermite::campaign
