#pragma once

#include <cstddef>
#include <span>

namespace thermite::stats {

// The value that Student's t exceeds with probability `alpha`.
double student_threshold(std::size_t degrees_of_freedom, double alpha);
// How far from the values' mean the truth may lie, on one side. Infinite for fewer than two values.
double student_reach(std::span<const double> values, double alpha);

}  // namespace thermite::stats
