#pragma once

// How much memory the CUDA back end takes. It needs no CUDA, so that any build can say whether a model fits.

#include <algorithm>

#include "format/coding.hpp"
#include "thermite/kernels.hpp"

namespace thermite::kernels::gpu_sizes {

using std::size_t;

// layout.hpp explains these.
inline constexpr unsigned kStep = 256;
inline constexpr unsigned kLaneRows = 4;
inline constexpr unsigned kTileRows = 16;
inline constexpr unsigned kFloatPadding = 8;
inline constexpr unsigned kActivationStepBytes = 640;
inline constexpr unsigned kWidestBatch = 4;
inline constexpr unsigned kJobBytes = 4 * (1 + kWidestBatch);

constexpr size_t parts_of(size_t count, size_t size) { return (count + size - 1) / size; }
constexpr size_t padded(size_t count, size_t size) { return parts_of(count, size) * size; }

inline size_t matrix_bytes(const Tensor& tensor) {
  const bool has_steps = is_quantised(tensor.type);
  return Tensor{tensor.type, padded(tensor.rows, has_steps ? kTileRows : kLaneRows),
                padded(tensor.width, has_steps ? kStep : kFloatPadding)}
      .bytes();
}

// cache.cuh has the layout.
inline size_t cache_bytes(const CacheShape& shape) {
  return 2 * shape.heads * padded(shape.capacity, 32) * (shape.head_size / 16) *
         (shape.type == CacheType::f16 ? 32 : 18);
}

constexpr size_t activation_bytes(size_t width, size_t columns) {
  return columns * parts_of(width, kStep) * kActivationStepBytes;
}

// The forms of its input that a Multiply makes, in bytes.
struct MultiplyScratch {
  explicit MultiplyScratch(const Multiply& operation) {
    for (const Multiply::Product& product : operation.products) {
      const size_t width = product.matrix->width;
      // GEMV normalises floats as it reads them.
      const bool is_normalised = operation.norm.weight != nullptr && operation.columns > kSmallBatch;
      if (is_quantised(product.matrix->type))
        steps = activation_bytes(width, operation.columns);
      else if (is_normalised || width % kFloatPadding != 0)
        floats = operation.columns * padded(width, kFloatPadding) * sizeof(float);
    }
  }

  size_t steps = 0;
  size_t floats = 0;
};

struct AttentionPlan {
  static constexpr unsigned kChunk = 128;  // Positions.
  static constexpr unsigned kFewHeads = 4;
  static constexpr unsigned kManyHeads = 6;
  static constexpr unsigned kResidentBlocks = 3;  // As shared memory allows on a P100.
  // From here on, the kernel for prompts has enough blocks.
  static constexpr unsigned kLeastPrompt = 64;

  AttentionPlan(const Attention& operation, unsigned multiprocessors)
      : is_prompt(operation.columns >= kLeastPrompt) {
    const size_t sharing = operation.heads / operation.shape.heads;
    takes_many = parts_of(sharing, kManyHeads) < parts_of(sharing, kFewHeads);
    teams = parts_of(sharing, takes_many ? kManyHeads : kFewHeads);
    // As many splits as fill the GPU. In a small batch the columns are not counted, since the splits decide
    // the rounding.
    const size_t blocks =
        operation.shape.heads * teams * (operation.columns <= kSmallBatch ? 1 : operation.columns);
    const size_t room = is_prompt ? 1 : multiprocessors * kResidentBlocks / blocks;
    splits = std::max<size_t>(std::min(room, parts_of(operation.shape.capacity, kChunk)), 1);
    parts = splits > 1 ? operation.columns * operation.heads * splits : 0;
    scratch_bytes = parts * (operation.shape.head_size + 2) * sizeof(float);
  }

  bool is_prompt;
  bool takes_many;
  size_t teams;  // The blocks that share a cache head's query heads.
  size_t splits;
  size_t parts;
  size_t scratch_bytes;
};

// A long step that leaves the state as it was needs a copy to work in.
inline size_t scratch_bytes(const DeltaRule& operation) {
  return operation.advances || operation.columns <= kSmallBatch ? 0 : operation.shape.state_bytes();
}

// Where Experts has its parts. A slot is one column's use of one expert.
struct ExpertsScratch {
  struct Network {
    size_t scores, hidden, steps, results;
  };

  explicit ExpertsScratch(const Experts& operation)
      : slots(operation.columns * operation.used),
        // In a prompt, an expert's slots share jobs, the last of which may not be full.
        job_count(operation.columns <= kSmallBatch
                      ? slots
                      : slots / kWidestBatch + std::min(slots, operation.routed.router->rows)) {
    const auto take = [&](size_t more) { return (bytes += padded(more, 256)) - padded(more, 256); };
    const auto lay_out = [&](const Experts::Network& network, size_t columns) -> Network {
      return {take(operation.columns * network.router->rows * sizeof(float)),
              take(columns * network.hidden() * sizeof(float)),
              take(activation_bytes(network.hidden(), columns)),
              take(columns * network.router->width * sizeof(float))};
    };
    routed = lay_out(operation.routed, slots);
    if (operation.shared.router != nullptr) shared = lay_out(operation.shared, operation.columns);
    choices = take(slots * 8);
    jobs = take(job_count * kJobBytes);
  }

  size_t slots;
  size_t job_count;
  size_t bytes = 0;
  Network routed{};
  Network shared{};
  size_t choices;
  size_t jobs;
};

}  // namespace thermite::kernels::gpu_sizes
