#pragma once

// What each change gains on its own, estimated from measurements of changes alone and together. It only
// chooses what to try next, so it needs no bound on its errors.

#include <cstdint>
#include <map>
#include <vector>

namespace thermite::campaign {

struct Observation {
  std::map<std::int64_t, double> changes;  // By id: 1 for one that was added, and -1 for one that was undone.
  double gain = 0;
  double error = 0;  // Its standard error.
  bool is_win = false;
};

// Gains are taken to add up. Each is drawn towards zero, the more so the less its measurements stand out from
// their noise: otherwise the luckiest of many changes that do nothing would look like gains.
std::map<std::int64_t, double> estimate_effects(const std::vector<Observation>& observations);

}  // namespace thermite::campaign
