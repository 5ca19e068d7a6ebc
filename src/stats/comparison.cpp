#include "stats/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "stats/student.hpp"
#include "stats/summary.hpp"

namespace thermite::stats {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kIntervalTail = 0.025;

}  // namespace

Comparison::Comparison(Scale scale, Better better, Method method)
    : scale_(scale),
      better_(better),
      method_(method),
      test_(scale == Scale::ratio ? BettingTest::Target::typical : BettingTest::Target::mean) {}

void Comparison::add(std::span<const Pair> unit) {
  // Running an exact case again adds no evidence.
  if (unit.empty() || (method_.kind == Method::Kind::cases && units() == method_.units)) return;
  std::vector<double> values;
  Pair total;
  for (const Pair& pair : unit) {
    references_.push_back(pair.reference);
    candidates_.push_back(pair.candidate);
    total.reference += pair.reference;
    total.candidate += pair.candidate;
    values.push_back(scale_ == Scale::ratio ? improvement(std::log(pair.reference), std::log(pair.candidate))
                                            : improvement(pair.reference, pair.candidate));
  }
  unit_totals_.push_back(total);
  if (scale_ == Scale::difference) return test_.add(mean(values));
  const double middle = interquartile_mean(values);
  for (double& value : values) value = std::abs(value - middle);
  test_.add(middle, mean(values));
}

double Comparison::improvement(double reference, double candidate) const {
  return better_ == Better::lower ? reference - candidate : candidate - reference;
}

double Comparison::reference_size() const {
  const double size = std::abs(mean(references_));
  return size == 0 ? 1 : size;
}

double Comparison::to_scale(double gain) const {
  if (scale_ == Scale::difference) return gain * reference_size();
  // No ratio is negative: "100% less" is out of reach.
  return better_ == Better::lower ? -std::log1p(std::max(-gain, -1.0)) : std::log1p(std::max(gain, -1.0));
}

double Comparison::to_gain(double value) const {
  if (std::isinf(value)) return value;
  if (scale_ == Scale::difference) return value / reference_size();
  return better_ == Better::lower ? -std::expm1(-value) : std::expm1(value);
}

double Comparison::centre() const {
  return method_.kind == Method::Kind::betting ? test_.centre() : mean(test_.values());
}

// How far from the mean of the units the truth may lie.
double Comparison::student_reach(double alpha) const {
  const std::size_t count = units();
  const double root = std::sqrt(static_cast<double>(count));
  const double observed = standard_deviation(test_.values());
  if (method_.kind == Method::Kind::calibrated) {
    if (count == 0 || method_.noise.units == 0) return kInfinity;
    // The machine may have grown noisier since it was calibrated.
    return student_threshold(method_.noise.units, alpha) * std::max(method_.noise.deviation, observed) / root;
  }
  if (method_.kind == Method::Kind::cases && count < method_.units) return kInfinity;
  if (method_.kind == Method::Kind::cases && count == 1) return 0;
  return count < 2 ? kInfinity : student_threshold(count - 1, alpha) * observed / root;
}

bool Comparison::shows(Side side, double gain, double alpha) const {
  const double threshold = to_scale(gain);
  if (method_.kind == Method::Kind::betting) {
    if (!test_.shows(side, threshold, alpha)) return false;
    // Bets assume symmetry. A score that gains a little often and loses much rarely needs its mean shown too.
    if (scale_ == Scale::ratio || always(side, gain)) return true;
  }
  if (method_.kind == Method::Kind::calibrated) {
    // One stall must not decide, so every unit has to agree.
    if (!always(side, gain)) return false;
    alpha /= static_cast<double>(std::max<std::size_t>(method_.units, 1));
  }
  const double distance = side == Side::above ? centre() - threshold : threshold - centre();
  return distance > student_reach(alpha);
}

bool Comparison::always(Side side, double gain) const {
  const double threshold = to_scale(gain);
  return units() > 0 && std::ranges::all_of(test_.values(), [&](double value) {
           return side == Side::above ? value >= threshold : value <= threshold;
         });
}

double Comparison::gain() const { return to_gain(centre()); }

MeanGain Comparison::mean_gain() const {
  if (units() == 0) return {};
  if (scale_ == Scale::difference)
    return {gain(), to_gain(standard_deviation(test_.values()) / std::sqrt(static_cast<double>(units())))};
  const double total_size = reference_size() * static_cast<double>(pairs());
  MeanGain result;
  for (const Pair& total : unit_totals_)
    result.gain += improvement(total.reference, total.candidate) / total_size;
  double squares = 0;
  for (const Pair& total : unit_totals_) squares += std::pow(surplus(total, result.gain) / total_size, 2);
  const auto count = static_cast<double>(units());
  result.error = count < 2 ? 0 : std::sqrt(squares * count / (count - 1));
  return result;
}

// What a unit gained beyond a share of its own size, so that large and small inputs can mix.
double Comparison::surplus(const Pair& total, double gain) const {
  return improvement(total.reference, total.candidate) - gain * total.reference;
}

bool Comparison::has_own_tail() const {
  const double typical = gain();
  double shortfall = 0;
  double lucky_squares = 0;
  for (const Pair& total : unit_totals_) {
    shortfall -= surplus(total, typical);
    lucky_squares += std::pow(std::max(surplus(total, typical), 0.0), 2);
  }
  // The machine's stalls hit both sides alike: those that hit the reference, mirrored, show their reach.
  return shortfall > 3 * std::sqrt(2 * lucky_squares);
}

Estimate Comparison::estimate() const {
  const auto level = scale_ == Scale::ratio ? interquartile_mean : mean;
  Estimate result{level(references_), level(candidates_), gain(), -kInfinity, kInfinity, pairs()};
  if (method_.kind == Method::Kind::betting) {
    result.low = to_gain(test_.bound(Side::above, kIntervalTail));
    result.high = to_gain(test_.bound(Side::below, kIntervalTail));
  }
  if (std::isinf(result.low) || std::isinf(result.high)) {
    const double middle = mean(test_.values());
    result.gain = to_gain(middle);
    result.low = to_gain(middle - student_reach(kIntervalTail));
    result.high = to_gain(middle + student_reach(kIntervalTail));
  } else if (scale_ == Scale::difference) {
    result.low = std::min(result.low, to_gain(centre() - student_reach(kIntervalTail)));
    result.high = std::max(result.high, to_gain(centre() + student_reach(kIntervalTail)));
  } else if (const MeanGain overall = mean_gain();
             overall.gain + 2 * overall.error < result.low && has_own_tail()) {
    // The typical gain would flatter a change that pays some of it back in rare slow runs.
    result.reference = mean(references_);
    result.candidate = mean(candidates_);
    result.gain = overall.gain;
    result.low = overall.gain - 2 * overall.error;
  }
  return result;
}

Noise Comparison::noise() const {
  // The true difference is known to be zero, so no degree of freedom is spent on the mean.
  double squares = 0;
  for (const double value : test_.values()) squares += value * value;
  const double deviation = units() == 0 ? 0 : std::sqrt(squares / static_cast<double>(units()));
  return {deviation, scale_ == Scale::ratio ? robust_deviation(test_.values()) : deviation, units()};
}

}  // namespace thermite::stats
