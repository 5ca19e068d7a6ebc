#pragma once

// The rule that turns samples into a decision, in two stages: screening, then a confirmation on samples
// that screening never saw. It has no clock and does no I/O, so simulations run exactly this code.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "stats/comparison.hpp"

namespace thermite::stats {

enum class Role { goal, guard, watch };

// A fraction of the reference, or an amount in the metric's own unit.
struct Margin {
  double amount = 0;
  bool relative = true;
};

// One metric against one reference.
struct Question {
  Role role = Role::goal;
  Scale scale = Scale::ratio;
  Better better = Better::lower;
  Margin tolerance;
  Margin min_gain;
  bool exact_cases = false;            // An exact metric on a fixed list of cases.
  bool confirmation_only = false;      // Its reference does not run during screening.
  std::optional<Noise> noise;          // For a slow plan. Without it, the stage's own spread is used.
  std::optional<std::size_t> witness;  // A question that must also show a gain before this goal wins.
};

struct Plan {
  double budget_seconds = 0;
  std::size_t min_pairs = 0;    // In the confirmation.
  bool clean_up = false;        // Accept once nothing is worse.
  bool presumed_equal = false;  // The artifacts are the champion's, so only a loss needs showing.
  // Set when the budget holds too few units for the betting test: how many it holds.
  std::optional<std::size_t> slow_units;
  // Each stage sees all of its cases before it accepts.
  std::size_t screening_cases = 1;
  std::size_t confirmation_cases = 1;
};

enum class Stage { screening, confirmation };

enum class Outcome {
  undecided,
  accepted,
  no_gain,
  worse,  // A goal.
  guard_broken,
  unproven,        // Out of budget: no goal shown better.
  unproven_guard,  // Out of budget: a goal is better, but this question is not shown within its tolerance.
  unproven_mean,   // Out of budget: usually better, but not shown so in the mean.
};

struct Decision {
  Outcome outcome = Outcome::undecided;
  std::size_t question = 0;  // The one that decided.
  bool by_mean = false;      // The plain mean decided, against the typical case.
};

// Screening leaves the rest of the budget to the confirmation.
inline constexpr double kScreeningShare = 0.6;
// The fewest units that two stages of the betting test need, with some room.
inline constexpr std::size_t kFewestBettingUnits = 30;
// How many units a slow plan wants in its calibration.
inline constexpr std::size_t kSlowCalibrationUnits = 12;

// The gain that is promoted about nine times in ten, given the noise and the units that the budget holds.
double detectable_gain(const Noise& noise, double min_gain, std::size_t budget_units);

class SequentialTest {
 public:
  SequentialTest(std::vector<Question> questions, Plan plan);

  Stage stage() const { return stage_; }
  const Comparison& comparison(Stage stage, std::size_t question) const;

  void add(std::size_t question, std::span<const Pair> unit);
  // Call after each unit, with the measuring time so far. May move on to the confirmation.
  Decision decide(double elapsed_seconds);

 private:
  const Comparison& current(std::size_t question) const { return comparison(stage_, question); }
  double as_gain(std::size_t question, Margin margin) const;
  double no_gain_ceiling(std::size_t question) const;
  bool is_shown_better(std::size_t question) const;
  bool is_shown_no_worse(std::size_t question) const;
  bool mean_holds(std::size_t question, double floor) const;
  bool is_all_exact() const;
  bool has_seen_enough(double stage_seconds) const;
  bool is_thorough(double stage_seconds) const;
  std::optional<Decision> find_loss(double stage_seconds, bool last_look) const;
  std::optional<Decision> find_futility(double stage_seconds, bool last_look) const;
  Decision find_acceptance() const;

  std::vector<Question> questions_;
  Plan plan_;
  std::vector<std::size_t> goals_;
  std::vector<std::size_t> judged_;  // The goals and guards of this stage, guards first.
  std::vector<Comparison> screening_;
  std::vector<Comparison> confirmation_;
  std::vector<Comparison> both_stages_;
  Stage stage_ = Stage::screening;
  double stage_start_seconds_ = 0;
  std::size_t steps_ = 0;
  std::size_t next_look_ = 1;
};

}  // namespace thermite::stats
