#pragma once

#include <cstddef>

namespace thermite::stats {

// The value that Student's t exceeds with probability `alpha`.
double student_threshold(std::size_t degrees_of_freedom, double alpha);

}  // namespace thermite::stats
