#pragma once

// Runs a grid, a block at a time, with a fiber for each thread. A warp runs as far ahead of the others as the
// barriers let it, and a lane as far ahead of its warp.

#include "cuda/emulator/emulator.hpp"
#include "cuda/emulator/runtime.hpp"

namespace thermite::kernels::emulated {

inline constexpr unsigned kMaxThreads = 1024;
inline constexpr std::size_t kMaxSharedBytes = 48 << 10;

inline dim3 threadIdx;
inline dim3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;

// Returns the rule that the kernel broke, or null.
const char* run_grid(const Launch& launch, ThreadOrder order);

// For kernels. All threads of the block, or all 32 lanes, must come to the same source line.
void meet_block(int line);
// Gives the value that `lane` brought.
std::uint64_t meet_warp(int line, unsigned mask, std::uint64_t value, unsigned lane);
// Of exactly this size, and NaNs at the start of each block.
void* block_memory(std::size_t bytes);

}  // namespace thermite::kernels::emulated
