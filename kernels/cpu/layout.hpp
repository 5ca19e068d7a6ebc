#pragma once

// How weights and activations lie in memory on the CPU.
//
// Each lane of a vector is one row, so no sum ever crosses lanes. A tile is one vector's worth of rows, and a
// panel is two tiles. A float panel holds all its rows' weights for each input in turn. A quantised panel
// holds one tile after the other, and a tile holds, for each GGUF block:
//   scale, min_scale    a half for each row (min_scale only with mins)
//   scales, mins        a byte for each group and row (only in K-quants)
//   runs of 32 codes    `bits` vectors each. A lane's four bytes belong to four neighbouring weights, a
//                       quad, and packing_of says where in those bytes each of the run's eight quads lies.
// Reading the two tiles in turns, or at once, is slower: the prefetcher wants one stream.

#include "format/blocks.hpp"

namespace thermite::kernels::cpu {

using std::size_t;

struct TileLayout {
  Coding code;
  int runs;
  int groups;
  // In bytes for each row.
  int scales_at;
  int mins_at;
  int codes_at;
  int block_bytes;
};

// Always inlined: see simd/vector.hpp.
[[gnu::always_inline]] constexpr TileLayout tile_layout(Type type) {
  TileLayout layout{.code = coding(type)};
  layout.runs = is_k_quant(type) ? 8 : 1;
  layout.groups = layout.runs * 32 / layout.code.group;
  layout.scales_at = layout.code.has_mins ? 4 : 2;
  layout.mins_at = layout.scales_at + (is_k_quant(type) ? layout.groups : 0);
  layout.codes_at = layout.mins_at + (layout.code.has_mins ? layout.groups : 0);
  layout.block_bytes = layout.codes_at + layout.runs * layout.code.bits * 4;
  return layout;
}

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
// AVX2's 16-bit sums cannot saturate.
struct alignas(64) Span {
  static constexpr size_t kSize = 256;

  std::int8_t high[kSize];
  std::int8_t low[kSize];
  // For each group of the type, what its zero point takes from the dot product.
  std::int32_t q4_0_offsets[8];
  std::int32_t q8_0_offsets[8];
  std::int32_t q3_k_offsets[16];
  std::int32_t q6_k_offsets[16];
  float sums[8];
  float scale;
};

// GEMM's activations, and its weights too, are 13-bit integers with a scale for every 128: as many such
// products as fit into 32 bits. Of each quad, the second and third have changed places.
struct Chunk {
  static constexpr size_t kSize = 128;
  static constexpr float kLargest = 4090;

  std::int16_t values[kSize];
  float scale;
};

}  // namespace thermite::kernels::cpu
