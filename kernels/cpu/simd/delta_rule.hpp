#pragma once

// The state has each value head's matrix, by key dimension, and then the convolution's past inputs, oldest
// first.

#include "cpu/simd/maths.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

inline void convolve(const DeltaRule& op, size_t head, float* mixed) {
  const size_t size = op.shape.head_size;
  const size_t channels = (2 * op.shape.key_heads + op.shape.value_heads) * size;
  const size_t past = op.shape.convolution - 1;
  float* history = static_cast<float*>(op.state) + op.shape.value_heads * size * size;
  // Time 0 is the oldest input remembered.
  const auto input = [&](size_t time) {
    return time < past ? history + time * channels : op.in + (time - past) * channels;
  };

  float taps[kMaxConvolution][kMaxHeadSize];
  for (size_t i = 0; i < size; ++i) {
    for (size_t tap = 0; tap <= past; ++tap) taps[tap][i] = op.taps[(head * size + i) * (past + 1) + tap];
  }
  for (size_t column = 0; column < op.columns; ++column) {
    float* out = mixed + column * channels + head * size;
    for (size_t i = 0; i < size; i += kLanes) {
      Floats sum{};
      for (size_t tap = 0; tap <= past; ++tap)
        sum = fma(load<Floats>(taps[tap] + i), load<Floats>(input(column + tap) + head * size + i), sum);
      store(out + i, silu(sum));
    }
    if (head >= 2 * op.shape.key_heads) continue;
    const float factor = 1 / larger(__builtin_sqrtf(sum_of_squares(out, size)), op.norm.epsilon);
    for (size_t i = 0; i < size; ++i) out[i] *= factor;
  }
  for (size_t time = 0; op.advances && time < past; ++time)
    __builtin_memcpy(history + time * channels + head * size, input(op.columns + time) + head * size,
                     size * sizeof(float));
}

struct DeltaStep {
  const float* query;
  const float* key;
  const float* value;
  size_t size;
  float kept;
  float rate;
};

// The value dimensions from `at`, which need nothing of the others.
template <size_t kVectors>
THERMITE_INLINE void update_state(const DeltaStep& step, size_t at, float* state, float* out) {
  Floats change[kVectors] = {};
  Floats read[kVectors] = {};
  for (size_t k = 0; k < step.size; ++k) {
    THERMITE_UNROLL
    for (size_t i = 0; i < kVectors; ++i)
      change[i] = fma(load<Floats>(state + k * step.size + at + i * kLanes), splat(step.key[k]), change[i]);
  }
  THERMITE_UNROLL
  for (size_t i = 0; i < kVectors; ++i)
    change[i] = (load<Floats>(step.value + at + i * kLanes) - change[i] * step.kept) * step.rate;
  for (size_t k = 0; k < step.size; ++k) {
    const Floats key = splat(step.key[k]);
    const Floats query = splat(step.query[k]);
    THERMITE_UNROLL
    for (size_t i = 0; i < kVectors; ++i) {
      float* cell = state + k * step.size + at + i * kLanes;
      const Floats updated = fma(key, change[i], load<Floats>(cell) * step.kept);
      store(cell, updated);
      read[i] = fma(updated, query, read[i]);
    }
  }
  THERMITE_UNROLL
  for (size_t i = 0; i < kVectors; ++i)
    store(out + at + i * kLanes, read[i] / __builtin_sqrtf(static_cast<float>(step.size)));
}

inline void recur(const DeltaRule& op, size_t head, const float* mixed, float* state) {
  const DeltaShape& shape = op.shape;
  const size_t size = shape.head_size;
  for (size_t column = 0; column < op.columns;
       ++column, mixed += (2 * shape.key_heads + shape.value_heads) * size) {
    const size_t index = column * shape.value_heads + head;
    const float alpha = op.alphas[index] + op.alpha_bias[head];
    const float softplus = alpha > 30 ? alpha : __builtin_log1pf(__builtin_expf(alpha));
    const DeltaStep step{.query = mixed + head % shape.key_heads * size,
                         .key = mixed + (shape.key_heads + head % shape.key_heads) * size,
                         .value = mixed + (2 * shape.key_heads + head) * size,
                         .size = size,
                         .kept = __builtin_expf(softplus * op.decay[head]),
                         .rate = 1 / (1 + __builtin_expf(-op.betas[index]))};
    float* out = op.out + index * size;
    size_t at = 0;
    for (; at + 4 * kLanes <= size; at += 4 * kLanes) update_state<4>(step, at, state, out);
    for (; at < size; at += kLanes) update_state<1>(step, at, state, out);
    normalise(out, size, op.norm, out);
    for (size_t i = 0; i < size; i += kLanes)
      store(out + i, load<Floats>(out + i) * silu(load<Floats>(op.gates + index * size + i)));
  }
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
