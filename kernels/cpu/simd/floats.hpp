#pragma once

// F16 and F32 weights times any number of columns, in float throughout.

#include "cpu/simd/maths.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

template <Type kType, size_t kColumns>
void multiply_float_columns(const Panel& panel, const float* in, float* sums) {
  constexpr size_t kBytes = kType == Type::f16 ? 2 * kLanes : kVectorBytes;
  const auto read = [](const std::byte* from) {
    return kType == Type::f16 ? load_halves(from) : load<Floats>(from);
  };
  Floats total[kColumns][2] = {};
  const std::byte* weights = panel.weights;
  for (size_t i = 0; i < panel.width; ++i, weights += 2 * kBytes) {
    const Floats first = read(weights);
    const Floats second = read(weights + kBytes);
    THERMITE_UNROLL
    for (size_t column = 0; column < kColumns; ++column) {
      const Floats value = splat(in[column * panel.width + i]);
      total[column][0] = fma(first, value, total[column][0]);
      total[column][1] = fma(second, value, total[column][1]);
    }
  }
  THERMITE_UNROLL
  for (size_t i = 0; i < 2 * kColumns; ++i) store(sums + i * kLanes, total[i / 2][i % 2]);
}

template <Type kType, size_t kColumns>
void multiply_floats_from(const Panel& panel, const float* in, size_t columns, float* sums) {
  for (; columns >= kColumns;
       columns -= kColumns, in += kColumns * panel.width, sums += kColumns * kPanelRows)
    multiply_float_columns<kType, kColumns>(panel, in, sums);
  if constexpr (kColumns > 1) multiply_floats_from<kType, kColumns / 2>(panel, in, columns, sums);
}

inline void multiply_floats(const Panel& panel, const float* in, size_t columns, float* sums) {
  // More than eight rows of input at a stride of 4 KiB would push each other out of the first cache.
  constexpr size_t kMost = kGemmColumns < 8 ? kGemmColumns : 8;
  if (panel.type == Type::f16) return multiply_floats_from<Type::f16, kMost>(panel, in, columns, sums);
  multiply_floats_from<Type::f32, kMost>(panel, in, columns, sums);
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
