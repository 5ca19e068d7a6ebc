#pragma once

#include "cuda/layout.hpp"
#include "cuda/queue.hpp"

namespace thermite::kernels::THERMITE_GPU {

// Asks a kernel to write its output also as the activations of the next operation, which saves that one a
// launch.
struct Handover {
  ActivationStep* steps = nullptr;  // Or null, if it need not.
  const float* weight = nullptr;    // Of the next operation's norm.
  unsigned width = 0;
};

// An operation's ties to its neighbours.
struct Link {
  const ActivationStep* ready = nullptr;  // Its input, if that was handed over.
  Handover next;
};

// Output columns are `pitch` apart, with zeros between them.
void enqueue(Queue& queue, const RmsNorm& operation, std::size_t pitch);
void enqueue(Queue& queue, const Multiply& operation, const Link& link);
void enqueue(Queue& queue, const Experts& operation, const Link& link);
void enqueue(Queue& queue, const Rope& operation);
void enqueue(Queue& queue, const Attention& operation, const Link& link);
void enqueue(Queue& queue, const DeltaRule& operation, const Link& link);
void enqueue(Queue& queue, const Sample& operation);
void enqueue_reading(Queue& queue, const void* memory, std::size_t bytes);

inline void check_heads(const Attention& operation) {
  if (operation.heads == 0 || operation.shape.heads == 0 || operation.heads % operation.shape.heads != 0) {
    throw Error("attention's query heads must be a multiple of its cache heads");
  }
}

inline void check_head_size(std::size_t size) {
  if (size == 0 || size > kMaxHeadSize || size % kHeadSizeStep != 0) {
    throw Error("the CUDA kernels cannot take a head size of " + std::to_string(size));
  }
}

}  // namespace thermite::kernels::THERMITE_GPU
