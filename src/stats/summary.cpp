#include "stats/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace thermite::stats {
namespace {

double trimmed_mean(std::span<const double> values, std::size_t cut_each_end) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return mean(std::span(sorted).subspan(cut_each_end, sorted.size() - 2 * cut_each_end));
}

}  // namespace

bool all_lie(Side side, double threshold, std::span<const double> values) {
  return !values.empty() && std::ranges::all_of(values, [&](double value) {
    return side == Side::above ? value >= threshold : value <= threshold;
  });
}

double mean(std::span<const double> values) {
  if (values.empty()) return 0;
  // Summing offsets from the first value keeps the mean of equal values exact.
  const double first = values.front();
  const double sum = std::accumulate(values.begin(), values.end(), 0.0,
                                     [&](double so_far, double value) { return so_far + (value - first); });
  return first + sum / static_cast<double>(values.size());
}

double standard_deviation(std::span<const double> values) {
  if (values.size() < 2) return 0;
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double median(std::span<const double> values) {
  return values.empty() ? 0 : trimmed_mean(values, (values.size() - 1) / 2);
}

double interquartile_mean(std::span<const double> values) {
  return trimmed_mean(values, (values.size() + 1) / 4);
}

double robust_deviation(std::span<const double> values) {
  constexpr double kNormalThirdQuartile = 0.67449;
  const double centre = median(values);
  std::vector<double> distances(values.begin(), values.end());
  for (double& distance : distances) distance = std::abs(distance - centre);
  return median(distances) / kNormalThirdQuartile;
}

}  // namespace thermite::stats
