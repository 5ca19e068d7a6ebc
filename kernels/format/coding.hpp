#pragma once

// What the quantised types have in common. A row is cut into runs of 32 weights, and those into groups:
//
//   weight = scale * unit * (the group's scale) * level(code) - min_scale * (the group's min)
//
// A block has a scale, and with mins a min_scale. It is either eight runs whose groups have scales of their
// own, or one run, whose min_scale is added. In a type with a codebook, an index gives the lower three bits
// of several codes, and a sign gives the fourth.

#include "thermite/tensor.hpp"

namespace thermite::kernels {

inline constexpr int kRunWeights = 32;
inline constexpr int kBlockRuns = 8;

enum class Signs : std::uint8_t {
  none,
  each,        // One for each weight.
  even,        // The same, but each eight have an even number set, so seven are stored.
  each_entry,  // One for each index.
  each_run
};

struct Coding {
  int bits = 0;  // For each weight. Devices keep a run as this many 32-bit words, and a field for the rest.
  int group = kRunWeights;
  int zero = 0;        // Without levels, level(code) is code - zero.
  int scale_bits = 0;  // Of a group's scale, and of its min.
  int scale_zero = 0;
  bool has_mins = false;
  int entry_size = 0;  // The weights for each index into the codebook.
  int index_bits = 0;
  Signs signs = Signs::none;
  float unit = 1;
  std::int8_t levels[16] = {};

  constexpr bool has_groups() const { return scale_bits != 0; }
  constexpr bool has_levels() const { return levels[0] != 0; }
  constexpr bool has_codebook() const { return entry_size != 0; }
  constexpr int runs() const { return has_groups() ? kBlockRuns : 1; }
  constexpr int run_groups() const { return kRunWeights / group; }
  constexpr int run_entries() const { return kRunWeights / entry_size; }

  constexpr int level(int code) const { return has_levels() ? levels[code] : code - zero; }
  constexpr int group_scale(int stored) const {
    return has_codebook() ? 2 * stored + 1 : stored - scale_zero;
  }

  // Of a run: for each group its scale and then its min, or the halves of a block that is one run.
  constexpr int run_scale_bits() const {
    return (has_groups() ? run_groups() * scale_bits : 16) * (has_mins ? 2 : 1);
  }
  // What a run has besides its words, which hold the low bytes of the indices, and then the signs.
  constexpr int field_bits() const {
    if (!has_codebook()) return run_scale_bits();
    const int sign_bits = signs == Signs::even         ? -4
                          : signs == Signs::each_entry ? 4
                          : signs == Signs::each_run   ? 1
                                                       : 0;
    return run_scale_bits() + run_entries() * (index_bits - 8) + sign_bits;
  }
};

constexpr bool is_quantised(Type type) { return type >= Type::q8_0 && type <= Type::iq1_s; }

// Of a quantised type.
constexpr Coding coding(Type type) {
  constexpr Coding kIq4 = {
      .bits = 4, .levels = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}};
  // Their digits have two bits, so the levels repeat: the third bit of a code may hold anything.
  constexpr Coding kIq2 = {.bits = 2,
                           .scale_bits = 4,
                           .entry_size = 8,
                           .unit = 0.125F,
                           .levels = {8, 25, 43, 0, 8, 25, 43, 0, -8, -25, -43, 0, -8, -25, -43, 0}};
  constexpr Coding kIq1 = {.bits = 1,
                           .scale_bits = 3,
                           .entry_size = 8,
                           .unit = 0.125F,
                           .levels = {-7, 1, 9, 0, -7, 1, 9, 0, -9, -1, 7, 0, -9, -1, 7, 0}};
  constexpr Coding kIq3S = {.bits = 3,
                            .scale_bits = 4,
                            .entry_size = 4,
                            .levels = {1, 3, 5, 7, 9, 11, 13, 15, -1, -3, -5, -7, -9, -11, -13, -15}};
  constexpr Coding kIq3Xxs = {
      .bits = 3,
      .scale_bits = 4,
      .entry_size = 4,
      .unit = 0.25F,
      .levels = {4, 12, 20, 28, 36, 44, 52, 62, -4, -12, -20, -28, -36, -44, -52, -62}};
  const auto indexed = [](Coding code, int group, int index_bits, Signs signs) {
    code.group = group;
    code.index_bits = index_bits;
    code.signs = signs;
    return code;
  };
  const auto grouped = [](Coding code) {
    code.scale_bits = 6;
    code.scale_zero = 32;
    return code;
  };
  switch (type) {
    case Type::q4_0:
      return {.bits = 4, .zero = 8};
    case Type::q4_1:
      return {.bits = 4, .has_mins = true};
    case Type::q5_0:
      return {.bits = 5, .zero = 16};
    case Type::q5_1:
      return {.bits = 5, .has_mins = true};
    case Type::q2_k:
      return {.bits = 2, .group = 16, .scale_bits = 4, .has_mins = true};
    case Type::q3_k:
      return grouped({.bits = 3, .group = 16, .zero = 4});
    case Type::q4_k:
      return {.bits = 4, .scale_bits = 6, .has_mins = true};
    case Type::q5_k:
      return {.bits = 5, .scale_bits = 6, .has_mins = true};
    case Type::q6_k:
      return {.bits = 6, .group = 16, .zero = 32, .scale_bits = 8, .scale_zero = 128};
    case Type::iq4_nl:
      return kIq4;
    case Type::iq4_xs:
      return grouped(kIq4);
    case Type::iq3_s:
      return indexed(kIq3S, 32, 9, Signs::each);
    case Type::iq3_xxs:
      return indexed(kIq3Xxs, 32, 8, Signs::even);
    case Type::iq2_s:
      return indexed(kIq2, 16, 10, Signs::each);
    case Type::iq2_xs:
      return indexed(kIq2, 16, 9, Signs::even);
    case Type::iq2_xxs:
      return indexed(kIq2, 32, 8, Signs::even);
    case Type::iq1_m:
      return indexed(kIq1, 16, 11, Signs::each_entry);
    case Type::iq1_s:
      return indexed(kIq1, 32, 11, Signs::each_run);
    default:
      return {.bits = 8, .zero = 128};
  }
}

// Calls visit.operator()<type>() for a quantised type.
template <Type kType = Type::q8_0, class Visitor>
[[gnu::always_inline]] inline void visit_quantised(Type type, const Visitor& visit) {
  if constexpr (is_quantised(kType)) {
    if (type == kType) return visit.template operator()<kType>();
    visit_quantised<Type{static_cast<int>(kType) + 1}>(type, visit);
  }
}

}  // namespace thermite::kernels
