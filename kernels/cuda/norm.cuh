#pragma once

// The factor that RMSNorm multiplies by, which is 1 without a weight.

#include "cuda/simt.cuh"
#include "thermite/kernels.hpp"

namespace thermite::kernels::THERMITE_GPU {

inline constexpr unsigned kNormThreads = 256;

__device__ __forceinline__ float inverse_rms(float squares, unsigned count, float epsilon) {
  return rsqrtf(__fdividef(squares, static_cast<float>(count)) + epsilon);
}

__device__ __forceinline__ float normalised(float value, float factor, Norm norm, unsigned index) {
  return norm.weight == nullptr ? value : value * factor * norm.weight[index];
}

// By a whole block of kNormThreads, once.
__device__ __forceinline__ float column_factor(const float* column, unsigned width, Norm norm) {
  if (norm.weight == nullptr) return 1;
  float squares = 0;
  if (width % 4 == 0) {
#pragma unroll 5
    for (unsigned index = 4 * threadIdx.x; index < width; index += 4 * kNormThreads) {
      const float4 values = load_four(column + index);
      squares = add_dot(squares, values, values);
    }
  } else {
#pragma unroll 1
    for (unsigned index = threadIdx.x; index < width; index += kNormThreads) {
      squares = fmaf(column[index], column[index], squares);
    }
  }
  auto& warp_sums = shared_memory<float[kNormThreads / kWarp]>();
  squares = lane_sum(squares);
  if (threadIdx.x % kWarp == 0) warp_sums[threadIdx.x / kWarp] = squares;
  __syncthreads();
  squares = 0;
  for (const float sum : warp_sums) squares += sum;
  return inverse_rms(squares, width, norm.epsilon);
}

// By a whole warp, whose lanes may then overwrite the head.
__device__ __forceinline__ float head_factor(const float* head, unsigned size, Norm norm) {
  if (norm.weight == nullptr) return 1;
  float squares = 0;
  for (unsigned index = threadIdx.x % kWarp; index < size; index += kWarp) {
    squares = fmaf(head[index], head[index], squares);
  }
  __syncwarp();
  return inverse_rms(lane_sum(squares), size, norm.epsilon);
}

}  // namespace thermite::kernels::THERMITE_GPU
