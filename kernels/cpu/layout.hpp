#pragma once

// How weights and activations lie in memory on the CPU.
//
// Each lane of a vector is one row, so no sum ever crosses lanes. A tile is one vector's worth of rows, and a
// panel is two tiles. A float panel holds all its rows' weights for each input in turn. A quantised panel
// holds one tile after the other, and a tile holds, for each GGUF block:
//   scale, min_scale    a half for each row (min_scale only with mins)
//   scales, mins        a byte for each group and row (only in K-quants)
//   runs of 32 codes    `bits` vectors each. A lane's four bytes belong to four neighbouring weights, a quad.
//   The low
//                       2, 4 or 8 bits of the run's eight quads fill the first vectors, and any higher bits
//                       the rest.

#include "format/blocks.hpp"

namespace thermite::kernels::cpu {

using std::size_t;

struct TileLayout {
  Coding code;
  int low_bits;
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
  layout.low_bits = layout.code.bits == 8 ? 8 : layout.code.bits == 3 ? 2 : 4;
  layout.runs = is_k_quant(type) ? 8 : 1;
  layout.groups = layout.runs * 32 / layout.code.group;
  layout.scales_at = layout.code.has_mins ? 4 : 2;
  layout.mins_at = layout.scales_at + (is_k_quant(type) ? layout.groups : 0);
  layout.codes_at = layout.mins_at + (layout.code.has_mins ? layout.groups : 0);
  layout.block_bytes = layout.codes_at + layout.runs * layout.code.bits * 4;
  return layout;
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
