#pragma once

// What the two kernels of attention share.

#include "cuda/cache.cuh"
#include "cuda/operations.hpp"

namespace thermite::kernels::THERMITE_GPU {

// A softmax so far: its largest score, and the sum of exp(score - largest).
struct alignas(8) Softmax {
  float largest;
  float sum;
};

// A "query" is column * heads + head.
struct Queries {
  const float* in;
  float* out;
  const std::int32_t* position;
  float* split_values;  // [query][split][head_size], not yet divided.
  Softmax* split_softmaxes;
  unsigned heads;
  unsigned head_size;
  unsigned splits;
  bool is_gated;
  Handover handover;  // Only where splits are merged.

  __device__ __forceinline__ const float* values_of(std::size_t query) const {
    return in + query * head_size * (is_gated ? 2 : 1);
  }

  // Returns what it wrote.
  __device__ __forceinline__ float write(std::size_t query, unsigned index, float weighted, float sum) const {
    const float value = __fdividef(weighted, sum);
    return out[query * head_size + index] =
               is_gated ? value * sigmoid(values_of(query)[head_size + index]) : value;
  }
};

template <CacheType kType>
struct AttendArguments {
  Cache<kType> cache;
  Queries queries;
  unsigned sharing_heads;  // Query heads for each cache head.
  unsigned slices;         // Of a chunk's positions, when values are added.
  unsigned teams;          // Blocks that they are divided among.
  float score_scale;
  unsigned columns;
};

template <CacheType kType>
void attend_prompt(Queue& queue, const AttendArguments<kType>& arguments);

}  // namespace thermite::kernels::THERMITE_GPU
