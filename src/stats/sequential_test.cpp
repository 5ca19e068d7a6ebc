#include "stats/sequential_test.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "stats/student.hpp"

namespace thermite::stats {
namespace {

// A no-op must pass both stages, so it is promoted with probability 0.02 * 0.002 = 1 in 25,000 at most,
// and a campaign of 1,000 no-ops promotes any with probability 4% at most.
constexpr double kScreeningAlpha = 0.02;
constexpr double kConfirmationAlpha = 0.002;
// A slow plan's stages share one estimate of the noise, so their errors do not multiply; each is stricter.
constexpr double kSlowAlpha = 0.001;
// Exact cases have no luck to harvest. The question is only whether the gain holds beyond the list.
constexpr double kCasesAlpha = 0.025;
// All guards must pass at once, so they need not share this (an intersection-union test).
constexpr double kGuardAlpha = 0.01;
constexpr double kLossAlpha = 0.005;
constexpr double kFutilityAlpha = 0.025;

// Gains within this much above min_gain may go either way. Without the gap, a no-op could never be told
// from a gain at the bar, and would use its whole budget.
constexpr double kIndifference = 0.005;

// The test can be sure after a dozen pairs, which would miss a wrong answer or a slow path on one input in
// twenty. So a confirmation goes on to this many pairs, unless they take longer than this.
constexpr std::size_t kThoroughPairs = 200;
constexpr double kThoroughSeconds = 5;
constexpr double kThoroughShare = 0.25;
// The fewest units after which "none was worse" is as strong as the test itself: 2^-12.
constexpr std::size_t kUnanimousUnits = 12;

std::size_t slow_stage_units(const Plan& plan) {
  return std::max<std::size_t>(plan.slow_units.value_or(0) / 2, 1);
}

Method method_for(const Question& question, const Plan& plan, std::size_t cases) {
  if (question.exact_cases) return {.kind = Method::Kind::cases, .units = cases};
  if (!plan.slow_units) return {};
  if (question.noise) return {Method::Kind::calibrated, *question.noise, slow_stage_units(plan)};
  return {.kind = Method::Kind::cases, .units = std::max<std::size_t>(slow_stage_units(plan), 3)};
}

}  // namespace

double detectable_gain(const Noise& noise, double min_gain, std::size_t budget_units) {
  const double per_stage = std::max(1.0, std::floor(static_cast<double>(budget_units) / 2));
  if (budget_units < kFewestBettingUnits) {
    const double threshold = student_threshold(std::max<std::size_t>(noise.units, 1), kSlowAlpha / per_stage);
    // The factor allows for the error in the noise itself.
    return min_gain + (1.4 * threshold + 1.6) * noise.deviation / std::sqrt(per_stage);
  }
  // Fitted to simulations of this rule; a test holds it to them.
  constexpr double kErrorsNeeded = 5.6;
  const double spread = noise.robust_deviation > 0 ? noise.robust_deviation : noise.deviation;
  const double reach = kErrorsNeeded * spread / std::sqrt(per_stage - 8);
  return min_gain + (spread > 0 ? std::max(reach, kIndifference) : 0);
}

SequentialTest::SequentialTest(std::vector<Question> questions, Plan plan)
    : questions_(std::move(questions)), plan_(plan) {
  for (std::size_t q = 0; q < questions_.size(); ++q) {
    const Question& question = questions_[q];
    screening_.emplace_back(question.scale, question.better,
                            method_for(question, plan_, plan_.screening_cases));
    confirmation_.emplace_back(question.scale, question.better,
                               method_for(question, plan_, plan_.confirmation_cases));
    both_stages_.emplace_back(question.scale, question.better);
    if (question.role == Role::goal) goals_.push_back(q);
    if (question.role == Role::guard && !question.confirmation_only) judged_.push_back(q);
  }
  judged_.insert(judged_.end(), goals_.begin(), goals_.end());
}

const Comparison& SequentialTest::comparison(Stage stage, std::size_t question) const {
  return (stage == Stage::screening ? screening_ : confirmation_).at(question);
}

void SequentialTest::add(std::size_t question, std::span<const Pair> unit) {
  (stage_ == Stage::screening ? screening_ : confirmation_).at(question).add(unit);
  both_stages_.at(question).add(unit);
}

double SequentialTest::as_gain(std::size_t question, Margin margin) const {
  return margin.relative ? margin.amount : margin.amount / current(question).reference_size();
}

double SequentialTest::no_gain_ceiling(std::size_t question) const {
  return as_gain(question, questions_[question].min_gain) + kIndifference;
}

bool SequentialTest::is_shown_better(std::size_t q) const {
  const Question& question = questions_[q];
  double alpha = stage_ == Stage::screening ? kScreeningAlpha : kConfirmationAlpha;
  if (plan_.slow_units) alpha = kSlowAlpha;
  if (question.exact_cases) alpha = kCasesAlpha;
  alpha /= static_cast<double>(goals_.size());
  return current(q).shows(Side::above, as_gain(q, question.min_gain), alpha) &&
         (!question.witness || is_shown_better(*question.witness));
}

bool SequentialTest::is_shown_no_worse(std::size_t q) const {
  const Question& question = questions_[q];
  const double floor = -as_gain(q, question.tolerance);
  // With no tolerance, equal values sit exactly on the line, where a test has nothing to bet on.
  const bool noiseless = plan_.slow_units && (!question.noise || question.noise->deviation == 0);
  const bool enough = question.exact_cases || noiseless || current(q).units() >= kUnanimousUnits;
  return (enough && current(q).always(Side::above, floor)) ||
         current(q).shows(Side::above, floor, question.exact_cases ? kCasesAlpha : kGuardAlpha);
}

bool SequentialTest::mean_holds(std::size_t q, double floor) const {
  const MeanGain mean = both_stages_[q].mean_gain();
  const double room = mean.gain - floor + 1e-12;
  // A score's test is about the mean already, but forgets the losses that screening saw.
  if (questions_[q].scale == Scale::difference) return questions_[q].exact_cases || room >= 0;
  // One slow run of the candidate's own may stand for many, so then the mean must be clear of the floor.
  return room >= 3 * mean.error || (room >= 0 && !both_stages_[q].has_own_tail());
}

bool SequentialTest::is_all_exact() const {
  return std::ranges::all_of(judged_, [&](std::size_t q) { return questions_[q].exact_cases; });
}

bool SequentialTest::has_seen_enough(double stage_seconds) const {
  return is_all_exact() || plan_.slow_units ||
         std::max(current(goals_.front()).pairs(), steps_) >= kThoroughPairs ||
         stage_seconds >= std::min(kThoroughSeconds, kThoroughShare * plan_.budget_seconds);
}

// Whether a confirmation may accept before its last look.
bool SequentialTest::is_thorough(double stage_seconds) const {
  if (plan_.slow_units) return false;
  // One rare loss can outweigh all of a score's gains, so time does not cut the search for it short.
  const bool has_score = std::ranges::any_of(judged_, [&](std::size_t q) {
    return questions_[q].scale == Scale::difference && !questions_[q].exact_cases;
  });
  return has_seen_enough(has_score && !plan_.presumed_equal ? 0 : stage_seconds);
}

std::optional<Decision> SequentialTest::find_loss(double stage_seconds, bool last_look) const {
  for (const std::size_t q : judged_) {
    const Question& question = questions_[q];
    const Outcome outcome = question.role == Role::goal ? Outcome::worse : Outcome::guard_broken;
    const double floor = -as_gain(q, question.tolerance);
    if (current(q).shows(Side::below, floor, question.exact_cases ? kCasesAlpha : kLossAlpha)) {
      return Decision{outcome, q};
    }
    const MeanGain mean = both_stages_[q].mean_gain();
    if (question.scale == Scale::difference) {
      // Four errors, since this is looked at again and again.
      const bool has_many = !question.exact_cases && both_stages_[q].units() >= kFewestBettingUnits;
      if (has_many && mean.gain + 4 * mean.error < floor - 1e-12) return Decision{outcome, q};
      continue;
    }
    if (both_stages_[q].units() >= kUnanimousUnits && mean.gain + 3 * mean.error < floor &&
        both_stages_[q].has_own_tail()) {
      return Decision{outcome, q, true};
    }
    // The queue should not wait for ten slow pairs to prove what three make plain.
    const double hopeless = question.better == Better::lower ? floor - 1 : (floor - 1) / 2;
    const bool waited = (stage_seconds > 2 && current(q).units() >= 3) || last_look;
    if (waited && current(q).always(Side::below, hopeless)) return Decision{outcome, q};
  }
  return std::nullopt;
}

std::optional<Decision> SequentialTest::find_futility(double stage_seconds, bool last_look) const {
  for (const std::size_t q : goals_) {
    const std::size_t shown_by = questions_[q].witness.value_or(q);
    const double ceiling = no_gain_ceiling(q);
    const bool flat = current(q).shows(Side::below, ceiling, kFutilityAlpha) ||
                      current(shown_by).shows(Side::below, no_gain_ceiling(shown_by), kFutilityAlpha);
    if (!flat) return std::nullopt;
    // A score may differ on few cases, or gain less than the gap with no noise at all.
    const bool may_yet_win =
        !has_seen_enough(stage_seconds) || (current(q).gain() > as_gain(q, questions_[q].min_gain) &&
                                            !questions_[q].exact_cases && current(q).always(Side::above, 0));
    if (questions_[q].scale == Scale::difference && may_yet_win && !last_look) return std::nullopt;
  }
  for (const std::size_t q : judged_) {
    const double floor = -as_gain(q, questions_[q].tolerance);
    // What looks like a loss gets time to be shown one, which tells the agent more than "no gain".
    if (!last_look && !plan_.slow_units && current(q).gain() < floor) return std::nullopt;
  }
  return Decision{Outcome::no_gain, goals_.front()};
}

Decision SequentialTest::find_acceptance() const {
  std::size_t winner = goals_.front();
  if (plan_.presumed_equal) return {Outcome::accepted, winner};
  if (!plan_.clean_up) {
    const auto better = std::ranges::find_if(goals_, [&](std::size_t q) { return is_shown_better(q); });
    if (better == goals_.end()) return {Outcome::unproven, winner};
    winner = *better;
    if (stage_ == Stage::screening) return {Outcome::accepted, winner};
    if (!mean_holds(winner, 0)) return {Outcome::unproven_mean, winner};
  }
  for (const std::size_t q : judged_) {
    if (q == winner && !plan_.clean_up) continue;
    if (!is_shown_no_worse(q) || !mean_holds(q, -as_gain(q, questions_[q].tolerance))) {
      return {Outcome::unproven_guard, q};
    }
  }
  return {Outcome::accepted, winner};
}

Decision SequentialTest::decide(double elapsed_seconds) {
  ++steps_;
  const bool screening = stage_ == Stage::screening;
  const double stage_seconds = elapsed_seconds - stage_start_seconds_;
  std::size_t pairs = 0;
  for (const std::size_t q : judged_) pairs = std::max(pairs, current(q).pairs());
  const bool covered = pairs >= (screening ? plan_.screening_cases : plan_.confirmation_cases);
  const bool all_exact = is_all_exact();

  // The stage ends when its next unit would not fit.
  const double next_end = elapsed_seconds + stage_seconds / static_cast<double>(steps_);
  const bool last_look = next_end > plan_.budget_seconds * (screening ? kScreeningShare : 1) ||
                         (plan_.slow_units && covered && steps_ >= slow_stage_units(plan_)) ||
                         (all_exact && covered);
  // A look costs time in proportion to the data, so looks thin out.
  if (steps_ < next_look_ && !last_look) return {};
  next_look_ = steps_ + 1 + steps_ / 32;

  if (const std::optional<Decision> loss = find_loss(stage_seconds, last_look)) return *loss;
  const Decision verdict = find_acceptance();
  if (verdict.outcome == Outcome::unproven && covered) {
    if (const std::optional<Decision> futile = find_futility(stage_seconds, last_look)) return *futile;
  }
  if (verdict.outcome != Outcome::accepted) return last_look ? verdict : Decision{};

  const bool complete = covered && (screening || all_exact || pairs >= plan_.min_pairs);
  if (!complete) return last_look ? Decision{Outcome::unproven, verdict.question} : Decision{};
  if (!screening) return last_look || is_thorough(stage_seconds) ? verdict : Decision{};

  stage_ = Stage::confirmation;
  stage_start_seconds_ = elapsed_seconds;
  steps_ = 0;
  next_look_ = 1;
  for (std::size_t q = 0; q < questions_.size(); ++q) {
    if (questions_[q].role == Role::guard && questions_[q].confirmation_only)
      judged_.insert(judged_.begin(), q);
  }
  return {};
}

}  // namespace thermite::stats
