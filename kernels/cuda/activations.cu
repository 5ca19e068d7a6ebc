// Normalises columns and turns them into halves, with a scale for each group so that no sum can overflow.

#include "cuda/norm.cuh"
#include "cuda/products.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

struct ActivationArguments {
  const float* in;
  ActivationStep* out;
  unsigned width;
  unsigned batch_width;
  Norm norm;
};

__device__ __forceinline__ float4 normalised_four(const float* column, unsigned index, float factor,
                                                  Norm norm) {
  const float4 values = scaled(load_four(column + index), factor);
  if (norm.weight == nullptr) return values;
  const float4 weights = load_four(norm.weight + index);
  return {values.x * weights.x, values.y * weights.y, values.z * weights.z, values.w * weights.w};
}

// A thread has a quarter of a group. Each block finds the column's norm for itself, which saves a launch.
__global__ void __launch_bounds__(kNormThreads) activations_kernel(ActivationArguments arguments) {
  const unsigned column = blockIdx.x;
  const float* in = arguments.in + std::size_t{column} * arguments.width;
  const float factor = column_factor(in, arguments.width, arguments.norm);

  const unsigned group = (blockIdx.y * kNormThreads + threadIdx.x) / kQuarters;
  const unsigned quarter = threadIdx.x % kQuarters;
  const unsigned steps = divide_up(arguments.width, kStep);
  if (group / kStepGroups >= steps) return;  // A warp is one step, so it leaves whole.

  float4 low = {};
  float4 high = {};
  if (group * kGroup < arguments.width) {
    low = normalised_four(in, group * kGroup + 4 * quarter, factor, arguments.norm);
    high = normalised_four(in, group * kGroup + 4 * quarter + kPairs, factor, arguments.norm);
  }
  const float peak = lane_max<kQuarters>(fmaxf(largest_magnitude(low), largest_magnitude(high)));
  const float scale = fmaxf(peak / kActivationPeak, 0x1p-120F);
  low = scaled(low, __fdividef(1.0F, scale));
  high = scaled(high, __fdividef(1.0F, scale));
  const __half2 pairs[] = {__floats2half2_rn(low.x, high.x), __floats2half2_rn(low.y, high.y),
                           __floats2half2_rn(low.z, high.z), __floats2half2_rn(low.w, high.w)};
  // Of the rounded values, so that a min meets the same activations as its codes.
  float sum = 0;
  for (const __half2 pair : pairs) sum += __low2float(pair) + __high2float(pair);
  sum = lane_sum<kQuarters>(sum);

  const std::size_t batch_step = std::size_t{column / arguments.batch_width} * steps + group / kStepGroups;
  ActivationStep& out = arguments.out[batch_step * arguments.batch_width + column % arguments.batch_width];
  out.pairs[quarter][group % kStepGroups] = {bits_of(pairs[0]), bits_of(pairs[1]), bits_of(pairs[2]),
                                             bits_of(pairs[3])};
  if (quarter == 0) out.scale_and_sum[group % kStepGroups] = {scale, sum * scale};
}

}  // namespace

void scale_activations(Queue& queue, const Multiply& operation, unsigned width, ActivationStep* out) {
  const unsigned columns = narrow(operation.columns);
  queue.launch(activations_kernel, dim3(columns, divide_up(width, kNormThreads / kQuarters * kGroup)),
               kNormThreads, {operation.in, out, width, batch_width(columns), operation.norm});
}

}  // namespace thermite::kernels::THERMITE_GPU
