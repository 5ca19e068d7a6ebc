#pragma once

// Reads the blocks of a tile, as cpu/layout.hpp describes them.

#include "cpu/simd/codebook.hpp"
#include "cpu/simd/maths.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

// The loops multiply by values that are not negative: a level plus half of this many bits' range, or with
// mins the code itself.
consteval int value_bits(const Coding& code) {
  int bits = code.has_levels() ? 1 : code.bits;
  for (const std::int8_t level : code.levels) {
    while (level >= 1 << (bits - 1) || -level > 1 << (bits - 1)) ++bits;
  }
  return bits;
}

struct Values {
  alignas(kVectorBytes) std::uint8_t bytes[kVectorBytes];
};

consteval Values values_of(const Coding& code) {
  Values values{};
  for (size_t i = 0; i < kVectorBytes; ++i)
    values.bytes[i] = code.levels[i % 16] + (1 << (value_bits(code) - 1));
  return values;
}

template <Type kType>
struct TileBlock {
  static constexpr Coding kCode = coding(kType);
  static constexpr bool kHasGroups = kCode.has_groups();
  static constexpr bool kHasMins = kCode.has_mins;
  static constexpr size_t kRuns = kCode.runs();
  static constexpr int kRunGroups = kCode.run_groups();
  static constexpr int kGroupQuads = kCode.group / 4;
  static constexpr int kValueBits = value_bits(kCode);
  static constexpr int kFieldBits = kHasGroups ? kCode.field_bits() : 0;
  static constexpr size_t kHeadBytes = slice_at(kType, 1) * kLanes;

  THERMITE_INLINE TileBlock(const Panel& panel, size_t tile, size_t index)
      : plane_bytes(panel.plane_bytes), codebook(panel.codebook) {
    index += tile * (panel.width / (kRuns * kRunWeights));
    words = panel.words + index * kRuns * kVectorBytes;
    head = panel.heads + index * kHeadBytes;
  }

  THERMITE_INLINE void advance() {
    words += kRuns * kVectorBytes;
    head += kHeadBytes;
  }
  THERMITE_INLINE Floats scale() const { return load_halves(head) * kCode.unit; }
  THERMITE_INLINE Floats min_scale() const { return load_halves(head + 2 * kLanes); }

  // The bits above it may hold anything.
  THERMITE_INLINE Bits field(size_t run) const {
    constexpr int kWide = kFieldBits & 24;
    Bits wide{};
    Bits narrow{};
    if constexpr (kWide == 16) wide = load_words(head + (slice_at(kType, 16) + 2 * run) * kLanes);
    if constexpr (kWide == 8) wide = load_unsigned_bytes(head + (slice_at(kType, 8) + run) * kLanes);
    if constexpr ((kFieldBits & 4) != 0) narrow = load<Bits>(head + slice_at(kType, 4) * kLanes) >> 4 * run;
    if constexpr ((kFieldBits & 2) != 0)
      narrow = select_bits(15, narrow, load_words(head + slice_at(kType, 2) * kLanes) >> 2 * run << 4);
    return wide | narrow << kWide;
  }

  const std::byte* words;
  const std::byte* head;
  size_t plane_bytes;
  const Codebook* codebook;
};

template <Type kType>
class TileRun {
 public:
  THERMITE_INLINE TileRun(const TileBlock<kType>& block, size_t run) : field_(block.field(run)) {
    fetch_ahead(block.head + run * (block.kHeadBytes / block.kRuns));
    THERMITE_UNROLL
    for (int word = 0; word < kCode.bits; ++word) {
      const std::byte* from = block.words + word * block.plane_bytes + run * kVectorBytes;
      fetch_ahead(from);
      words_[word] = load<Bits>(from);
    }
    if constexpr (kHasCodebook) look_up_codes(*block.codebook);
  }

  // A value in each byte.
  THERMITE_INLINE Bits codes(int quad) const {
    Bits whole{};
    THERMITE_UNROLL
    for (const Piece& piece : kPacking.pieces[quad]) {
      const Bits word = words_[piece.vector];
      whole |= (piece.at < piece.to ? word << (piece.to - piece.at) : word >> (piece.at - piece.to)) &
               piece.mask();
    }
    if constexpr (kHasLevels) return look_up_bytes(kValues.bytes, whole);
    return whole;
  }

  THERMITE_INLINE Floats group_scale(int part) const {
    const Ints stored = item(kCode.has_mins ? 2 * part : part);
    return to_floats(kHasCodebook ? stored + stored + 1 : stored - kCode.scale_zero);
  }
  THERMITE_INLINE Floats group_min(int part) const { return to_floats(item(2 * part + 1)); }

 private:
  static constexpr Coding kCode = coding(kType);
  static constexpr bool kHasCodebook = kCode.has_codebook();
  static constexpr bool kHasLevels = kCode.has_levels();
  static constexpr int kWords = kHasCodebook ? 4 : kCode.bits;
  static constexpr int kScaleBits = kCode.run_scale_bits();
  static constexpr int kFieldBits = TileBlock<kType>::kFieldBits;
  static constexpr Packing kPacking = packing_of(kWords);
  static constexpr Values kValues = values_of(kCode);

  THERMITE_INLINE Ints item(int index) const {
    const Bits bits = field_ >> index * kCode.scale_bits;
    const bool is_top = kFieldBits % 8 == 0 && (index + 1) * kCode.scale_bits == kFieldBits;
    return as<Ints>(is_top ? bits : bits & ((1 << kCode.scale_bits) - 1));
  }

  // Replaces the stored words by four words of 4-bit codes.
  THERMITE_INLINE void look_up_codes(const Codebook& codebook) {
    constexpr int kHighBits = kCode.index_bits - 8;
    Bits signs = words_[kCode.bits - 1];
    auto sides =
        as<Words>(select_bits(0xffff, field_ >> kScaleBits, field_ << (16 - kScaleBits - side_bits(kType))));
    if constexpr (kCode.signs == Signs::even) {
      sides = as<Words>(signs) >> 14;
      if constexpr (kFieldBits == 0) field_ = select_bits(3, signs >> 14, signs >> 28);
      signs = (signs & 0x3fff3fff) ^ as<Bits>(as<Words>(signs) << 2);
    }
    if constexpr (kCode.signs == Signs::each_entry) signs = as<Bits>((sides >> 2 * kHighBits & 3) * 0x5555);
    if constexpr (kCode.signs == Signs::each_run)
      signs = as<Bits>(as<Ints>(field_ << (32 - kFieldBits)) >> 31);
    const auto entries_of = [&](int word) __attribute__((always_inline)) {
      const Bits high = select_bits(0x00ff00ff, as<Bits>(sides) >> 2 * word * kHighBits,
                                    as<Bits>(sides) << (8 - (2 * word + 1) * kHighBits));
      return look_up<kCode.index_bits>(codebook, words_[word], high);
    };
    const Entries first = entries_of(0);
    Bits digits[] = {first.even, first.even >> 2, first.odd, first.odd >> 2};
    if constexpr (kCode.entry_size == 4) {
      const Entries second = entries_of(1);
      digits[1] = first.odd;
      digits[2] = second.even;
      digits[3] = second.odd;
    }
    THERMITE_UNROLL
    for (int word = 0; word < 4; ++word)
      words_[word] = select_bits(0x77777777, digits[word], signs << (3 - word % 2 * 2 - word / 2));
  }

  Bits field_;
  Bits words_[kWords];
};

}  // namespace thermite::kernels::cpu::THERMITE_ISA
