#pragma once

#include "thermite/kernels.hpp"

namespace thermite::kernels {

// In which a grid's blocks, a block's warps and a warp's lanes take their turns. A race shows in one or the
// other.
enum class ThreadOrder : std::uint8_t { ascending, descending };

// The CUDA back end's own sources, run on the CPU. Each call gives another GPU, with memory of its own.
std::unique_ptr<Device> open_emulated_device(ThreadOrder order = ThreadOrder::ascending,
                                             std::size_t memory_bytes = std::size_t{16} << 30);

// The kernels that all emulated GPUs have run so far.
std::size_t count_emulated_launches();

}  // namespace thermite::kernels
