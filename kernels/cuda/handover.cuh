#pragma once

// Turns floats into the activations of a quantised product, a run at a time. Whichever kernel does it, the
// bits are the same.

#include "cuda/operations.hpp"
#include "cuda/simt.cuh"

namespace thermite::kernels::THERMITE_GPU {

// By a whole warp, whose lanes have the values of one run in order.
__device__ __forceinline__ void hand_over(const Handover& to, unsigned column, unsigned index, float value) {
  if (to.steps == nullptr) return;
  const unsigned lane = index % kWarp;
  const float squares = lane_sum(value * value);
  if (to.weight != nullptr) value *= __ldg(to.weight + index);
  const float scale = fmaxf(lane_max(fabsf(value)) / kActivationPeak, 0x1p-120F);
  value *= __fdividef(1.0F, scale);
  const __half2 pair = __floats2half2_rn(value, __shfl_xor_sync(kAllLanes, value, 1));
  // Of the rounded values, so that a min meets the same activations as its codes.
  const float half_sum = lane_sum<kRun / 2>(__low2float(pair));
  const float sum = half_sum + __shfl_xor_sync(kAllLanes, half_sum, kRun / 2);

  ActivationStep& step = to.steps[std::size_t{column} * divide_up(to.width, kStep) + index / kStep];
  const auto write = [&](unsigned run, unsigned bits, float4 scales) {
    if (lane % 2 == 0) reinterpret_cast<unsigned*>(&step.pairs[lane / 8][run])[lane % 8 / 2] = bits;
    if (lane == 0) step.scales[run] = scales;
  };
  const unsigned run = index % kStep / kRun;
  write(run, bits_of(pair), {scale, sum * scale, half_sum * scale, squares});
  if (index + kRun < to.width) return;
#pragma unroll 1
  for (unsigned padding = run + 1; padding < kStepRuns; ++padding) write(padding, 0, {});
}

}  // namespace thermite::kernels::THERMITE_GPU
