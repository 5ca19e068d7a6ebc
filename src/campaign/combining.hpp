#pragma once

// Gains that are too small to prove alone may be provable together. Code merges them and submits the result
// as any other attempt, which the judge measures afresh, so a lucky estimate can cost time but never win.

#include "campaign/data_folder.hpp"

namespace thermite::campaign {

inline constexpr const char* kCombiner = "thermite";

// Submits one combination, if one is worth the judge's time and none is waiting for it.
std::optional<Id> combine_near_misses(DataFolder& data, const Campaign& campaign);

}  // namespace thermite::campaign
