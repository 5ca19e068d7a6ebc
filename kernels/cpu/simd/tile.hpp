#pragma once

// Reads one block of a tile, as cpu/layout.hpp describes it.

#include "cpu/simd/maths.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

template <Type kType>
struct TileBlock {
  static constexpr TileLayout kLayout = tile_layout(kType);
  static constexpr Coding kCode = kLayout.code;
  static constexpr bool kHasGroups = is_k_quant(kType);
  static constexpr size_t kBytes = kLayout.block_bytes * kLanes;
  static constexpr size_t kWeights = 32 * kLayout.runs;
  static constexpr int kGroupQuads = kCode.group / 4;
  static constexpr int kRunGroups = 32 / kCode.group;

  THERMITE_INLINE Floats scale() const { return load_halves(at); }
  THERMITE_INLINE Floats min_scale() const { return load_halves(at + 2 * kLanes); }
  THERMITE_INLINE Floats scales(size_t group) const {
    return to_floats(load_bytes(at + (kLayout.scales_at + group) * kLanes));
  }
  THERMITE_INLINE Floats mins(size_t group) const {
    return to_floats(load_bytes(at + (kLayout.mins_at + group) * kLanes));
  }
  THERMITE_INLINE const std::byte* words(size_t run) const {
    return at + kLayout.codes_at * kLanes + run * kCode.bits * kVectorBytes;
  }

  // One code in each byte.
  THERMITE_INLINE Bits codes(size_t run, int quad) const {
    constexpr int kLow = kLayout.low_bits;
    constexpr int kHigh = kCode.bits - kLow;
    const Bits low =
        load<Bits>(words(run) + quad * kLow / 8 * kVectorBytes) >> (quad * kLow % 8) & byte_mask(kLow);
    if constexpr (kHigh == 0) return low;
    const auto high = load<Bits>(words(run) + (kLow + quad * kHigh / 8) * kVectorBytes);
    const int shift = quad * kHigh % 8 - kLow;
    return low | ((shift < 0 ? high << -shift : high >> shift) & byte_mask(kHigh) << kLow);
  }

  const std::byte* at;

 private:
  THERMITE_INLINE static std::uint32_t byte_mask(int bits) { return ((1U << bits) - 1) * 0x01010101U; }
};

// Calls work.operator()<type>() for a quantised type.
template <class Work>
THERMITE_INLINE void with_type(Type type, const Work& work) {
  switch (type) {
    case Type::q4_0:
      return work.template operator()<Type::q4_0>();
    case Type::q3_k:
      return work.template operator()<Type::q3_k>();
    case Type::q4_k:
      return work.template operator()<Type::q4_k>();
    case Type::q5_k:
      return work.template operator()<Type::q5_k>();
    case Type::q6_k:
      return work.template operator()<Type::q6_k>();
    default:
      return work.template operator()<Type::q8_0>();
  }
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
