#pragma once

#include "thermite/kernels.hpp"

namespace thermite::kernels {

// Each operation as its definition reads, on one thread, with sums in double precision.
std::unique_ptr<Device> open_reference_device();

}  // namespace thermite::kernels
