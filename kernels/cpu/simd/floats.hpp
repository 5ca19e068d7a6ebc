#pragma once

// F16, BF16 and F32 weights times any number of columns, in float throughout.

#include "cpu/simd/maths.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

template <Type kType>
struct FloatPanel {
  static constexpr size_t kTileBytes = kType == Type::f32 ? kVectorBytes : 2 * kLanes;

  THERMITE_INLINE const std::byte* at(size_t input) const {
    return words + input % kFloatPlanes * plane_bytes + input / kFloatPlanes * 2 * kTileBytes;
  }
  THERMITE_INLINE static Floats read(const std::byte* from, size_t tile) {
    from += tile * kTileBytes;
    if constexpr (kType == Type::f32) return load<Floats>(from);
    return kType == Type::f16 ? load_halves(from) : as<Floats>(load_words(from) << 16);
  }

  const std::byte* words;
  size_t plane_bytes;
};

template <Type kType, size_t kColumns>
void multiply_float_columns(const Panel& panel, const float* in, float* sums) {
  const FloatPanel<kType> floats{panel.words, panel.plane_bytes};
  const size_t width = panel.width;
  Floats total[kColumns][2] = {};
  for (size_t start = 0; start < width; start += kFloatPlanes) {
    const std::byte* weights = floats.at(start);
    const size_t end = smaller(start + kFloatPlanes, width);
    THERMITE_KEEP_LOOP
    for (size_t i = start; i < end; ++i, weights += floats.plane_bytes) {
      for (size_t line = 0; line < 2 * floats.kTileBytes; line += 64) fetch_ahead(weights + line);
      const Floats first = floats.read(weights, 0);
      const Floats second = floats.read(weights, 1);
      THERMITE_UNROLL
      for (size_t column = 0; column < kColumns; ++column) {
        const Floats value = splat(in[column * width + i]);
        total[column][0] = fma(first, value, total[column][0]);
        total[column][1] = fma(second, value, total[column][1]);
      }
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
  if (panel.type == Type::f16) return multiply_floats_from<Type::f16, 4>(panel, in, columns, sums);
  if (panel.type == Type::bf16) return multiply_floats_from<Type::bf16, 4>(panel, in, columns, sums);
  multiply_floats_from<Type::f32, kMost>(panel, in, columns, sums);
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
