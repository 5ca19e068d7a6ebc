#include "cuda/norm.cuh"
#include "cuda/operations.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

// Takes off whole turns in double, since sincosf does so through local memory for large angles.
__device__ __forceinline__ float2 cosine_and_sine(float angle) {
  const double turns = angle * 0.15915494309189533577;
  float2 result;
  sincospif(static_cast<float>(2 * (turns - rint(turns))), &result.y, &result.x);
  return result;
}

// A warp for each head of each column.
__global__ void __launch_bounds__(kWarp) rope_kernel(Rope rope) {
  float* head = rope.values + (blockIdx.x * rope.heads + blockIdx.y) * rope.head_stride;
  const auto size = static_cast<unsigned>(rope.head_size);
  const auto pairs = static_cast<unsigned>(rope.pairs);
  const float factor = head_factor(head, size, rope.norm);
#pragma unroll 1
  for (unsigned pair = threadIdx.x; pair < pairs; pair += kWarp) {
    const unsigned first = rope.pairs_halves ? pair : 2 * pair;
    const unsigned second = rope.pairs_halves ? pair + pairs : 2 * pair + 1;
    const float x = normalised(head[first], factor, rope.norm, first);
    const float y = normalised(head[second], factor, rope.norm, second);
    const auto position = static_cast<float>(*rope.position + static_cast<int>(blockIdx.x));
    const float2 turn = cosine_and_sine(position * rope.frequencies[pair]);
    head[first] = x * turn.x - y * turn.y;
    head[second] = x * turn.y + y * turn.x;
  }
  if (rope.norm.weight == nullptr) return;
  for (unsigned index = 2 * pairs + threadIdx.x; index < size; index += kWarp) {
    head[index] = normalised(head[index], factor, rope.norm, index);
  }
}

}  // namespace

void enqueue(Queue& queue, const Rope& operation) {
  if (2 * operation.pairs > operation.head_size) throw Error("RoPE has more pairs than a head holds");
  queue.launch(rope_kernel, dim3(narrow(operation.columns), narrow(operation.heads)), kWarp, operation);
}

}  // namespace thermite::kernels::THERMITE_GPU
