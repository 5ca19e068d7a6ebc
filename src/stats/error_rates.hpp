#pragma once

// The chances of error that the methods allow. docs/verdicts.md states them, and simulations hold them.

#include <cstddef>

namespace thermite::stats {

// A no-op must pass both stages, so it wins with a chance of 0.02 * 0.002 = 1 in 25,000 at most.
inline constexpr double kScreeningAlpha = 0.02;
inline constexpr double kConfirmationAlpha = 0.002;
// A slow plan's stages share one estimate of the noise, so their errors do not multiply; each is stricter.
inline constexpr double kSlowAlpha = 0.001;
// Both stages see the same fixed cases, so there is only one test of whether a gain holds beyond them.
inline constexpr double kCasesAlpha = 0.025;
// All guards must pass at once, so they need not share this (an intersection-union test).
inline constexpr double kGuardAlpha = 0.01;
inline constexpr double kLossAlpha = 0.005;
inline constexpr double kFutilityAlpha = 0.025;

// Screening on cases that the author saw proves nothing, so each look at held-out cases carries its whole
// risk. The k-th look gets 1/k of the first one's, which makes 5% over all that a set can bear.
inline constexpr double kFirstHeldOutAlpha = 0.0125;
inline constexpr std::size_t kMostHeldOutLooks = 30;

}  // namespace thermite::stats
