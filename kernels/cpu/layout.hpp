#pragma once

// How weights and activations lie in memory on the CPU.
//
// Each lane of a vector is one row, so no sum ever crosses lanes. A tile is one vector's worth of rows, and a
// panel is two tiles. A matrix is spread over several planes, which are read side by side, because a core
// gets nearly twice as much from memory in eight streams as in one.
//
// A float panel has all its rows' weights for one input together, and input i is in plane i % kFloatPlanes.
//
// A quantised matrix has a plane for each word of a run (format/coding.hpp), by tile and then by run. A
// lane's four bytes belong to a quad: weights 2j, 2j + 1, 2j + 8 and 2j + 9 of sixteen. packing_of says where
// in the words each of the run's eight quads lies. One more plane has the head of each block: its scale and
// min_scale as a half for each row, and then the runs' fields, in slices of 16, 8, 4 and 2 bits.
//
// With a codebook, the two 16-bit sides of a lane look up an entry each, and so make four words of 4-bit
// codes. The stored words have the indices' low bytes, and then the signs, as sign_place says. The field has
// the scales, and then for each side the indices' high bits and any signs of whole entries. Even signs are
// stored as their running parity, whose last is zero, which leaves the top two bits of each side for the
// scale or the indices.

#include "format/blocks.hpp"

namespace thermite::kernels::cpu {

using std::size_t;

inline constexpr size_t kFloatPlanes = 8;
// Between large planes, so that their streams do not fall into the same sets of a cache.
inline constexpr size_t kPlaneSkew = 9 * 64;

// Where a block's head has the slice of this many bits, in bytes for each row. Slice 1 is its end.
consteval int slice_at(Type type, int bits) {
  const Coding code = coding(type);
  return (code.has_mins ? 4 : 2) + (code.has_groups() ? code.field_bits() / (2 * bits) * (2 * bits) : 0);
}

// Of a field, on each side.
consteval int side_bits(Type type) {
  const Coding code = coding(type);
  return code.has_codebook() && code.signs != Signs::even ? (code.field_bits() - code.run_scale_bits()) / 2
                                                          : 0;
}

// Of the four weights that a side of a word has, which nibble has this one.
constexpr int nibble_place(int weight) { return weight % 2 * 2 + weight / 2 % 2; }

// The bit of the word of signs that belongs to this weight of a run.
constexpr int sign_place(int weight) {
  return weight / 8 % 2 * 16 + 4 * nibble_place(weight) + weight / 4 % 2 * 2 + weight / 16;
}

// With the digits where the words of codes have them, as whole entries and as their two bytes.
struct alignas(64) Codebook {
  static constexpr size_t kMostEntries = 2048;

  std::uint8_t low_bytes[kMostEntries];
  std::uint8_t high_bytes[kMostEntries];
  std::uint16_t words[kMostEntries + 1];  // A gather reads one more.
};

// Some bits of a code: `bits` of them, which lie from `at` in the bytes of a vector, and from `to` in the
// code.
struct Piece {
  int vector = 0;
  int at = 0;
  int to = 0;
  int bits = 0;

  [[gnu::always_inline]] constexpr std::uint32_t mask() const {
    return (((1U << bits) - 1) << to) * 0x01010101U;
  }
};

struct Packing {
  static constexpr int kMostPieces = 3;
  Piece pieces[8][kMostPieces];
};

// Each piece costs a shift and a mask, so as many codes as can stay whole. The others share the bits left
// over.
consteval Packing packing_of(int bits) {
  Packing packing;
  const int whole = 8 / bits;
  for (int quad = 0; quad < whole * bits; ++quad)
    packing.pieces[quad][0] = {quad / whole, quad % whole * bits, 0, bits};
  int vector = 0;
  int at = whole * bits;
  for (int quad = whole * bits; quad < 8; ++quad) {
    for (int to = 0, piece = 0; to < bits; ++piece) {
      const int taken = bits - to < 8 - at ? bits - to : 8 - at;
      packing.pieces[quad][piece] = {vector, at, to, taken};
      to += taken;
      at += taken;
      if (at == 8) {
        ++vector;
        at = whole * bits;
      }
    }
  }
  return packing;
}

// GEMV's activations, 256 at a time: x = scale * (128 * high + low). Two byte-wide dot products cost no time
// while memory sets the pace, and leave a fiftieth of the error of one. Each byte stays within 64, so that
// AVX2's 16-bit sums cannot saturate. They are in the order of the quads.
struct alignas(64) Span {
  static constexpr size_t kSize = 256;

  std::int8_t high[kSize];
  std::int8_t low[kSize];
  // Of each group of 16, and then of each group of 32.
  std::int32_t negated_sums[24];
  float sums[24];
  float scale;
};

// GEMM's activations, and its weights too, are 13-bit integers with a scale for every 128: as many such
// products as fit into 32 bits. Of each sixteen, values i and i + 8 are neighbours.
struct Chunk {
  static constexpr size_t kSize = 128;
  static constexpr float kLargest = 4090;

  std::int16_t values[kSize];
  float scale;
};

}  // namespace thermite::kernels::cpu
