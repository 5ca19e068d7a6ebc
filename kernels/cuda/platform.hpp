#pragma once

// The CUDA runtime, or the emulator's. Each has its own namespace, so that one program can hold both back
// ends.

#ifdef THERMITE_EMULATED
#include "cuda/emulator/runtime.hpp"
#define THERMITE_GPU emulated
#else
#include <cuda_runtime.h>
#define THERMITE_GPU gpu
#endif

namespace thermite::kernels::THERMITE_GPU {

inline constexpr unsigned kWarp = 32;

template <typename Count>
__host__ __device__ constexpr Count divide_up(Count count, unsigned size) {
  return (count + size - 1) / size;
}

template <typename Count>
__host__ __device__ constexpr Count round_up(Count count, unsigned size) {
  return divide_up(count, size) * size;
}

}  // namespace thermite::kernels::THERMITE_GPU
