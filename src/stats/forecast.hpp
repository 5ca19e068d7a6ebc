#pragma once

// What a budget can find, and what budget a gain needs. These only advise: no verdict rests on them.

#include <cstddef>

#include "stats/figures.hpp"

namespace thermite::stats {

// The gain that is promoted about nine times in ten, given the noise and the units that the budget holds.
double detectable_gain(const Noise& noise, double min_gain, std::size_t budget_units);

// The budget, in units, that tells about nine times in ten on which side of a line the truth lies.
double units_to_decide(double spread, double distance_from_line);

}  // namespace thermite::stats
