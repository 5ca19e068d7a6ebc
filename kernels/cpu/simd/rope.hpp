#pragma once

#include "cpu/simd/maths.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

// Series for half the angle, which the compiler can vectorise and libm's sincos cannot be. Within 4e-7.
THERMITE_INLINE void sine_and_cosine(float angle, float& sine, float& cosine) {
  const double turns = angle * 0.15915494309189535;
  const auto x = static_cast<float>((turns - (turns + 0x1.8p52 - 0x1.8p52)) * 3.141592653589793);
  float s = 1;
  float c = 1;
  THERMITE_UNROLL
  for (int n = 12; n > 0; n -= 2) {
    s = 1 - s * x * x * (1.0F / static_cast<float>(n * (n + 1)));
    c = 1 - c * x * x * (1.0F / static_cast<float>(n * (n - 1)));
  }
  s *= x;
  sine = 2 * s * c;
  cosine = c * c - s * s;
}

template <size_t kStep>
THERMITE_INLINE void turn(float* __restrict first, float* __restrict second, size_t pairs, const float* sines,
                          const float* cosines) {
  for (size_t i = 0; i < pairs; ++i) {
    const float a = first[i * kStep];
    const float b = second[i * kStep];
    first[i * kStep] = a * cosines[i] - b * sines[i];
    second[i * kStep] = a * sines[i] + b * cosines[i];
  }
}

inline void rope(const Rope& op, size_t column) {
  float sines[kMaxHeadSize / 2];
  float cosines[kMaxHeadSize / 2];
  const auto position = static_cast<float>(*op.position + column);
  for (size_t i = 0; i < op.pairs; ++i) sine_and_cosine(position * op.frequencies[i], sines[i], cosines[i]);
  for (size_t head = 0; head < op.heads; ++head) {
    float* values = op.values + (column * op.heads + head) * op.head_stride;
    if (op.norm.weight != nullptr) normalise(values, op.head_size, op.norm, values);
    if (op.pairs_halves)
      turn<1>(values, values + op.pairs, op.pairs, sines, cosines);
    else
      turn<2>(values, values + 1, op.pairs, sines, cosines);
  }
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
