#include "stats/betting.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace thermite::stats {
namespace {

// The best stake is about the effect over the noise, which is unknown, so the wealth is split. Each stake
// is within a factor of two of the next, which costs at most a ninth of the best growth rate.
struct Gambler {
  double stake;
  double share;
};
constexpr auto kGamblers = std::to_array<Gambler>(
    {{0.95, 0.3}, {0.6, 0.18}, {0.33, 0.18}, {0.17, 0.16}, {0.085, 0.11}, {0.043, 0.05}, {0.022, 0.02}});

// Huber's constant: 95% efficient on normal noise.
constexpr double kClipInDeviations = 1.345;

double clip(double distance, double scale) {
  if (std::abs(distance) < scale) return distance / scale;
  return distance == 0 ? 0 : std::copysign(1.0, distance);
}

// The last point between `holds` and `fails` at which the condition holds.
template <typename Condition>
double bisect(double holds, double fails, Condition condition) {
  for (int step = 0; step < 40; ++step) {
    const double middle = (holds + fails) / 2;
    (condition(middle) ? holds : fails) = middle;
  }
  return holds;
}

}  // namespace

void BettingTest::add(double value, double spread) {
  spreads_.push_back(spread);
  weights_.push_back(usual_spread_ > 0 && spread > usual_spread_ ? usual_spread_ / spread : 1);
  values_.push_back(value);
  scales_.push_back(scale_);
  if (target_ == Target::typical && values_.size() >= rescale_at_) {
    scale_ = kClipInDeviations * robust_deviation(values_);
    usual_spread_ = median(spreads_);
    rescale_at_ = values_.size() + values_.size() / 4;
  }
}

bool BettingTest::shows(Side side, double threshold, double alpha) const {
  // Capping the wealth only weakens the gambler, and keeps it finite.
  constexpr double kMostWealth = 1e100;
  constexpr double kRuin = 1e-100;
  std::array<double, kGamblers.size()> wealth{};
  std::ranges::transform(kGamblers, wealth.begin(), &Gambler::share);
  double largest = 0;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const double distance = side == Side::above ? values_[i] - threshold : threshold - values_[i];
    // Under symmetry a distance's size says nothing of its sign, so its own size may set the scale.
    largest = std::max(largest, std::abs(distance));
    const double payoff = weights_[i] * clip(distance, target_ == Target::mean ? largest : scales_[i]);
    for (std::size_t g = 0; g < wealth.size(); ++g) {
      wealth[g] =
          wealth[g] < kRuin ? 0 : std::min(wealth[g] * (1 + kGamblers[g].stake * payoff), kMostWealth);
    }
  }
  double total = 0;
  for (const double part : wealth) total += part;
  return total * alpha >= 1;
}

double BettingTest::bound(Side side, double alpha) const {
  const double outward = side == Side::above ? -1 : 1;
  const double middle = centre();
  double reach = 1e-12 * std::max(std::abs(middle), 1e-12);
  for (const double value : values_) reach = std::max(reach, std::abs(value - middle));
  const auto shown = [&](double threshold) { return shows(side, threshold, alpha); };
  for (int doubling = 0; doubling < 12; ++doubling) {
    reach *= 2;
    if (shown(middle + outward * reach)) return bisect(middle + outward * reach, middle, shown);
  }
  return outward * std::numeric_limits<double>::infinity();
}

double BettingTest::centre() const {
  if (target_ == Target::mean) return mean(values_);
  const double middle = median(values_);
  if (scale_ == 0) return middle;
  return bisect(middle - scale_, middle + scale_, [&](double guess) {
    double pull = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) pull += weights_[i] * clip(values_[i] - guess, scale_);
    return pull > 0;
  });
}

}  // namespace thermite::stats
