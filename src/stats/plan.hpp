#pragma once

// What a test is asked, what it has to work with, and which method follows from that.

#include <cstddef>
#include <memory>
#include <optional>

#include "stats/figures.hpp"
#include "stats/methods/method.hpp"

namespace thermite::stats {

enum class Role { goal, guard, watch };

enum class Scale {
  ratio,       // Positive values whose noise grows with them: time, memory, throughput.
  difference,  // Scores, which may be zero or negative.
};

enum class Better { lower, higher };

// A fraction of the reference, or an amount in the metric's own unit.
struct Margin {
  double amount = 0;
  bool relative = true;
};

// One metric against one reference.
struct ComparisonSpec {
  Role role = Role::goal;
  Scale scale = Scale::ratio;
  Better better = Better::lower;
  Margin tolerance;
  Margin min_gain;
  double known_gain = 0;               // The screening must show this much more.
  bool exact_cases = false;            // An exact metric on a fixed list of cases.
  bool confirmation_only = false;      // Its reference does not run during screening.
  std::optional<Noise> noise;          // For a slow plan. Without it, the stage's own spread is used.
  std::optional<std::size_t> witness;  // A comparison that must also show a gain before this goal wins.
};

enum class Inputs {
  fresh,
  cases,       // A fixed list, which stands for other inputs too.
  held_out,    // The same, but the confirmation has a list of its own that the author never saw.
  only_these,  // A fixed list, which is itself the goal.
};

struct Plan {
  double budget_seconds = 0;
  std::size_t min_pairs = 0;    // In the confirmation.
  bool needs_gain = true;       // Without it, accept once nothing is worse. There may then be only guards.
  bool presumed_equal = false;  // The artifacts are the champion's, so only a loss needs showing.
  // Screening guards against picking the luckiest of many tries. One question of "no worse" needs none.
  bool skips_screening = false;
  // Set when the budget holds too few units for the betting test: how many it holds.
  std::optional<std::size_t> slow_units;
  Inputs inputs = Inputs::fresh;
  std::size_t held_out_looks = 0;  // Before this one.
  // Each stage sees all of its cases before it accepts.
  std::size_t screening_cases = 1;
  std::size_t confirmation_cases = 1;

  bool is_worn_out() const;
  std::size_t slow_stage_units() const;
};

enum class Stage { screening, confirmation };

// Screening leaves the rest of the budget to the confirmation.
inline constexpr double kScreeningShare = 0.6;
// The fewest units that two stages of the betting test need, with some room.
inline constexpr std::size_t kFewestBettingUnits = 30;
// How many units a slow plan wants in its calibration.
inline constexpr std::size_t kSlowCalibrationUnits = 12;
// Gains within this much above min_gain may go either way. Without the gap, a no-op could never be told
// from a gain at the bar, and would use its whole budget.
inline constexpr double kIndifference = 0.005;
// What "no worse" lets a noisy goal lose. The time to show it grows with the inverse square of this. It lies
// between no change and a loss of 5%, so that both are decided soon.
inline constexpr double kDefaultMargin = 0.03;

std::unique_ptr<Method> choose_method(const ComparisonSpec& spec, const Plan& plan, Stage stage);

// What a budget can find, and what budget a gain needs. These only advise: no verdict rests on them.

// The gain that is promoted about nine times in ten, given the noise and the units that the budget holds.
double detectable_gain(const Noise& noise, double min_gain, std::size_t budget_units);

// The budget, in units, that tells about nine times in ten on which side of a line the truth lies.
double units_to_decide(double spread, double distance_from_line);

}  // namespace thermite::stats
