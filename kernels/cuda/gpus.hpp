#pragma once

#include "thermite/kernels.hpp"

namespace thermite::kernels {

// Empty in a build without CUDA, and on a machine without a driver.
std::vector<DeviceInfo> list_cuda_devices();
// Throws Error, with the cause, if there is no such GPU.
std::unique_ptr<Device> open_cuda_device(int index);

}  // namespace thermite::kernels
