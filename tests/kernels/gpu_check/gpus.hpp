#pragma once

// What differs between the two builds of gpu_check.

#include "thermite/kernels.hpp"

namespace thermite::kernels::testing {

extern const bool kIsEmulated;

// Throws Error, with the cause, if there is none.
std::vector<DeviceInfo> list_gpus();
std::unique_ptr<Device> open_gpu(const std::string& id);

}  // namespace thermite::kernels::testing
