#pragma once

// Reads one block of a tile, as cpu/layout.hpp describes it.

#include "cpu/simd/maths.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

template <Type kType>
struct TileBlock {
  static constexpr TileLayout kLayout = tile_layout(kType);
  static constexpr Coding kCode = kLayout.code;
  static constexpr Packing kPacking = packing_of(kCode.bits);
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
    Bits whole{};
    THERMITE_UNROLL
    for (const Piece& piece : kPacking.pieces[quad]) {
      const auto word = load<Bits>(words(run) + piece.vector * kVectorBytes);
      whole |= (piece.at < piece.to ? word << (piece.to - piece.at) : word >> (piece.at - piece.to)) &
               piece.mask();
    }
    return whole;
  }

  const std::byte* at;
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
