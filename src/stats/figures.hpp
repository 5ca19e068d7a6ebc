#pragma once

// Gains are fractions, positive when better: 0.2 is 20% less time, or 20% more throughput.
//
// A *unit* is what counts as independent: fresh processes, in fresh layouts of their code. It may hold
// several pairs, which share the bias of those processes and layouts.

#include <cstddef>

namespace thermite::stats {

// What comparing a build with itself showed, per unit, as log ratios or differences.
struct Noise {
  double deviation = 0;
  double robust_deviation = 0;
  std::size_t units = 0;
};

struct Estimate {
  double reference = 0;
  double candidate = 0;
  double gain = 0;  // A plain difference where the reference is zero.
  double low = 0;   // The 95% interval. Infinite where the data give no bound.
  double high = 0;
  std::size_t pairs = 0;
};

}  // namespace thermite::stats
