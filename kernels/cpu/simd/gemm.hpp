#pragma once

// Quantised weights times many columns. Arithmetic sets the pace, so a chunk of a panel is widened once, with
// its groups' scales folded in, and then one loop of 16-bit dot products serves every type.

#include "cpu/simd/tile.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

inline void make_chunks(const float* in, size_t width, Chunk* out, size_t stride) {
  using Quads [[gnu::vector_size(2 * kLanes)]] = std::uint64_t;
  for (size_t start = 0; start < width; start += Chunk::kSize, out += stride) {
    const size_t count = smaller(Chunk::kSize, width - start);
    const float largest = largest_magnitude(in + start, count);
    const float factor = factor_for(largest, Chunk::kLargest);
    out->scale = largest / Chunk::kLargest;
    for (size_t i = 0; i < count; i += kLanes) {
      const auto quads = as<Quads>(
          __builtin_convertvector(round_to_ints(load<Floats>(in + start + i) * factor), LaneHalves));
      const Quads difference = (quads ^ quads >> 16) & 0xffff0000;
      store(out->values + i, quads ^ difference ^ difference << 16);
    }
  }
}

struct WideChunk {
  Ints pairs[Chunk::kSize / 2][2];
  Floats scales[2];
};

THERMITE_INLINE Shorts twice_in_each_lane(Floats values) {
  const auto whole = as<Bits>(round_to_ints(values));
  return as<Shorts>((whole & 0xffff) | whole << 16);
}

// The weights from `start`, of which there are `count`, of one of a panel's tiles.
template <Type kType>
void widen(const std::byte* weights, size_t start, size_t count, size_t tile, WideChunk& out) {
  using Tile = TileBlock<kType>;
  constexpr float kHalfRange = 1 << (Tile::kCode.bits - 1);
  const auto block_of = [&](size_t index) {
    return Tile{weights + (start + index) / Tile::kWeights * Tile::kBytes};
  };

  // Each group's weights lie within `reach` of `middle`.
  Floats reach[Chunk::kSize / Tile::kCode.group] = {};
  Floats middle[Chunk::kSize / Tile::kCode.group] = {};
  Floats largest{};
  for (size_t i = 0; i < count / Tile::kCode.group; ++i) {
    const Tile block = block_of(i * Tile::kCode.group);
    const size_t group = start % Tile::kWeights / Tile::kCode.group + i;
    reach[i] = block.scale() * kHalfRange;
    if constexpr (Tile::kHasGroups) reach[i] *= block.scales(group);
    if constexpr (Tile::kCode.has_mins) middle[i] = reach[i] - block.min_scale() * block.mins(group);
    largest = larger(magnitude(reach[i]) + magnitude(middle[i]), largest);
  }
  out.scales[tile] = largest / Chunk::kLargest;
  const Floats factor = largest > 0 ? Chunk::kLargest / largest : Floats{};

  for (size_t run = 0; run < count / 32; ++run) {
    const Tile block = block_of(32 * run);
    THERMITE_UNROLL
    for (int part = 0; part < Tile::kRunGroups; ++part) {
      const Shorts slope = twice_in_each_lane(reach[run * Tile::kRunGroups + part] * factor);
      const Shorts level = twice_in_each_lane(middle[run * Tile::kRunGroups + part] * factor);
      const auto weight = [&](Words top_bits) {
        const Shorts scaled = multiply_fractions(as<Shorts>(top_bits ^ 0x8000), slope);
        return as<Ints>(Tile::kCode.has_mins ? scaled + level : scaled);
      };
      THERMITE_UNROLL
      for (int i = 0; i < Tile::kGroupQuads; ++i) {
        const int quad = part * Tile::kGroupQuads + i;
        const auto codes = as<Words>(block.codes((start / 32 + run) % Tile::kLayout.runs, quad));
        out.pairs[16 * run + 2 * quad][tile] = weight(codes << (16 - Tile::kCode.bits));
        out.pairs[16 * run + 2 * quad + 1][tile] = weight((codes & 0xff00) << (8 - Tile::kCode.bits));
      }
    }
  }
}

THERMITE_INLINE void add_products(const WideChunk& weights, size_t count, const Chunk* in, float* sums) {
  Ints first[kGemmColumns] = {};
  Ints second[kGemmColumns] = {};
  for (size_t pair = 0; pair < count / 2; ++pair) {
    THERMITE_UNROLL
    for (size_t column = 0; column < kGemmColumns; ++column) {
      const Ints values = splat_word(in[column].values + 2 * pair);
      first[column] = dot_pairs(first[column], weights.pairs[pair][0], values);
      second[column] = dot_pairs(second[column], weights.pairs[pair][1], values);
    }
  }
  THERMITE_UNROLL
  for (size_t column = 0; column < kGemmColumns; ++column) {
    float* sum = sums + column * kPanelRows;
    store(sum, fma(to_floats(first[column]), weights.scales[0] * in[column].scale, load<Floats>(sum)));
    store(sum + kLanes,
          fma(to_floats(second[column]), weights.scales[1] * in[column].scale, load<Floats>(sum + kLanes)));
  }
}

inline void gemm(const Panel& panel, const Chunk* in, size_t columns, float* sums) {
  const size_t padded = (columns + kGemmColumns - 1) / kGemmColumns * kGemmColumns;
  __builtin_memset(sums, 0, padded * kPanelRows * sizeof(float));
  WideChunk weights;
  for (size_t start = 0; start < panel.width; start += Chunk::kSize, in += padded) {
    const size_t count = smaller(Chunk::kSize, panel.width - start);
    with_type(panel.type, [&]<Type kType>() {
      const size_t tile_bytes = panel.width / TileBlock<kType>::kWeights * TileBlock<kType>::kBytes;
      for (size_t tile = 0; tile < 2; ++tile)
        widen<kType>(panel.weights + tile * tile_bytes, start, count, tile, weights);
    });
    for (size_t column = 0; column < padded; column += kGemmColumns)
      add_products(weights, count, in + column, sums + column * kPanelRows);
  }
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
