#pragma once

// IEEE half precision on any host.

#include <cstdint>

namespace thermite::kernels {

using Half = std::uint16_t;

float to_float(Half half);
// Rounds to even. What is too large becomes infinite.
Half to_half(float value);

}  // namespace thermite::kernels
