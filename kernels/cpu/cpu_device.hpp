#pragma once

#include "thermite/kernels.hpp"

namespace thermite::kernels {

// With the best instructions that the processor has, unless some are named.
std::unique_ptr<Device> open_cpu_device(std::string_view instructions, std::size_t threads);

}  // namespace thermite::kernels
