#pragma once

#include "cuda/platform.hpp"
#include "thermite/kernels.hpp"

namespace thermite::kernels::THERMITE_GPU {

std::unique_ptr<Device> make_device(int index, DeviceInfo description);

}  // namespace thermite::kernels::THERMITE_GPU
