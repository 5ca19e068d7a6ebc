#include "stats/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "stats/error_rates.hpp"
#include "stats/plan.hpp"
#include "stats/student.hpp"

namespace thermite::stats {
namespace {

// Fitted to simulations of the betting test; a test holds them to those.
constexpr double kErrorsNeeded = 5.6;
constexpr double kUnitsToGetGoing = 8;

}  // namespace

double detectable_gain(const Noise& noise, double min_gain, std::size_t budget_units) {
  const double per_stage = std::max(1.0, std::floor(static_cast<double>(budget_units) / 2));
  if (budget_units < kFewestBettingUnits) {
    const double threshold = student_threshold(std::max<std::size_t>(noise.units, 1), kSlowAlpha / per_stage);
    // The factor allows for the error in the noise itself.
    return min_gain + (1.4 * threshold + 1.6) * noise.deviation / std::sqrt(per_stage);
  }
  const double spread = noise.robust_deviation > 0 ? noise.robust_deviation : noise.deviation;
  const double reach = kErrorsNeeded * spread / std::sqrt(per_stage - kUnitsToGetGoing);
  return min_gain + (spread > 0 ? std::max(reach, kIndifference) : 0);
}

double units_to_decide(double spread, double distance_from_line) {
  const double errors = spread == 0 ? 0 : kErrorsNeeded * spread / distance_from_line;
  return std::max(2 * (errors * errors + kUnitsToGetGoing), double{kFewestBettingUnits});
}

}  // namespace thermite::stats
