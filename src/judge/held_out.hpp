#pragma once

// Each pass or fail tells agents something of a set of held-out cases, and each look is a chance for luck.

#include <cstdint>
#include <optional>

#include "kit/pinned_kit.hpp"

namespace thermite::judge {

// After so many looks. Nothing if the kit has no set that wears out.
std::optional<std::int64_t> held_out_looks_left(const kit::Manifest& kit, std::int64_t looks);
// For the owner, once none is left.
inline constexpr const char* kWornOut =
    "its held-out cases are worn out, so every win waits for a review; give the kit new ones";

// Whether any held-out case of one kit is also the other's, under whatever name.
bool share_held_out_cases(const kit::PinnedKit& one, const kit::PinnedKit& other);

}  // namespace thermite::judge
