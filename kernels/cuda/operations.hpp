#pragma once

#include "cuda/queue.hpp"

namespace thermite::kernels::THERMITE_GPU {

// Output columns are `pitch` apart, with zeros between them.
void enqueue(Queue& queue, const RmsNorm& operation, std::size_t pitch);
void enqueue(Queue& queue, const Multiply& operation);
void enqueue(Queue& queue, const Rope& operation);
void enqueue(Queue& queue, const Attention& operation);
void enqueue(Queue& queue, const DeltaRule& operation);
void enqueue(Queue& queue, const Sample& operation);
void enqueue_reading(Queue& queue, const void* memory, std::size_t bytes);

std::size_t bytes_of_cache(const CacheShape& shape);

inline void check_head_size(std::size_t size) {
  if (size == 0 || size > kMaxHeadSize || size % kHeadSizeStep != 0) {
    throw Error("the CUDA kernels cannot take a head size of " + std::to_string(size));
  }
}

}  // namespace thermite::kernels::THERMITE_GPU
