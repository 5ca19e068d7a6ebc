#pragma once

#include "thermite/kernels.hpp"

namespace thermite::kernels {

// In which a grid's blocks, a block's warps and a warp's lanes take their turns. A race shows in one or the
// other.
enum class ThreadOrder : std::uint8_t { ascending, descending };

// The CUDA back end's own sources, run on the CPU.
std::unique_ptr<Device> open_emulated_device(ThreadOrder order = ThreadOrder::ascending);

}  // namespace thermite::kernels
