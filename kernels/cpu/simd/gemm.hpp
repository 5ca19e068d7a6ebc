#pragma once

// Weights of up to 16 bits times many columns. Arithmetic sets the pace, so a chunk of a panel is widened
// once, with its groups' scales folded in, and then one loop of 16-bit dot products serves every type.

#include "cpu/simd/floats.hpp"
#include "cpu/simd/tile.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

inline void make_chunks(const float* in, size_t width, Chunk* out, size_t stride) {
  using Eight [[gnu::vector_size(16)]] = std::int16_t;
  for (size_t start = 0; start < width; start += Chunk::kSize, out += stride) {
    const size_t count = smaller(Chunk::kSize, width - start);
    const float largest = largest_magnitude(in + start, count);
    const float factor = factor_for(largest, Chunk::kLargest);
    out->scale = largest / Chunk::kLargest;
    std::int16_t values[Chunk::kSize] = {};
    for (size_t i = 0; i < count; i += kLanes)
      store(values + i,
            __builtin_convertvector(round_to_ints(load<Floats>(in + start + i) * factor), LaneHalves));
    for (size_t i = 0; i < count; i += 16) {
      const auto first = load<Eight>(values + i);
      const auto second = load<Eight>(values + i + 8);
      store(out->values + i, __builtin_shufflevector(first, second, 0, 8, 1, 9, 2, 10, 3, 11));
      store(out->values + i + 8, __builtin_shufflevector(first, second, 4, 12, 5, 13, 6, 14, 7, 15));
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
[[gnu::noinline]] void widen(const Panel& panel, size_t start, size_t count, size_t tile, WideChunk& out) {
  using Tile = TileBlock<kType>;
  constexpr float kHalfRange = 1 << (Tile::kValueBits - 1);
  const auto block_of = [&](size_t run) {
    return Tile(panel, tile, (start / kRunWeights + run) / Tile::kRuns);
  };
  const auto run_of = [&](size_t run) {
    return TileRun<kType>(block_of(run), (start / kRunWeights + run) % Tile::kRuns);
  };

  // Each group's weights lie within `reach` of `middle`.
  Floats reach[Chunk::kSize / kRunWeights][Tile::kRunGroups];
  Floats middle[Chunk::kSize / kRunWeights][Tile::kRunGroups];
  Floats largest{};
  THERMITE_KEEP_LOOP
  for (size_t index = 0; index < count / kRunWeights; ++index) {
    const Tile block = block_of(index);
    const TileRun<kType> run = run_of(index);
    THERMITE_UNROLL
    for (int part = 0; part < Tile::kRunGroups; ++part) {
      Floats own_reach = block.scale() * kHalfRange;
      Floats own_middle{};
      if constexpr (Tile::kHasGroups) own_reach *= run.group_scale(part);
      if constexpr (Tile::kHasMins)
        own_middle =
            own_reach + (Tile::kHasGroups ? -block.min_scale() * run.group_min(part) : block.min_scale());
      largest = larger(magnitude(own_reach) + magnitude(own_middle), largest);
      reach[index][part] = own_reach;
      if constexpr (Tile::kHasMins) middle[index][part] = own_middle;
    }
  }
  out.scales[tile] = largest * (1 / Chunk::kLargest);
  const Floats factor = largest > 0 ? Chunk::kLargest / largest : Floats{};

  THERMITE_KEEP_LOOP
  for (size_t index = 0; index < count / kRunWeights; ++index) {
    const TileRun<kType> run = run_of(index);
    THERMITE_UNROLL
    for (int part = 0; part < Tile::kRunGroups; ++part) {
      const Shorts slope = twice_in_each_lane(reach[index][part] * factor);
      const Shorts level = Tile::kHasMins ? twice_in_each_lane(middle[index][part] * factor) : Shorts{};
      const auto weight = [&](Words top_bits) {
        return as<Ints>(multiply_fractions(as<Shorts>(top_bits ^ 0x8000), slope) + level);
      };
      THERMITE_UNROLL
      for (int i = 0; i < Tile::kGroupQuads; ++i) {
        const int quad = part * Tile::kGroupQuads + i;
        const auto codes = as<Words>(run.codes(quad));
        out.pairs[16 * index + 2 * quad][tile] = weight(codes << (16 - Tile::kValueBits));
        out.pairs[16 * index + 2 * quad + 1][tile] = weight((codes & 0xff00) << (8 - Tile::kValueBits));
      }
    }
  }
}

template <Type kType>
[[gnu::noinline]] void widen_floats(const Panel& panel, size_t start, size_t count, size_t tile,
                                    WideChunk& out) {
  const FloatPanel<kType> floats{panel.words, panel.plane_bytes};
  Floats weights[Chunk::kSize];
  Floats largest{};
  for (size_t i = 0; i < count; ++i) {
    if (tile == 0) fetch_ahead(floats.at(start + i));
    weights[i] = floats.read(floats.at(start + i), tile);
    largest = larger(magnitude(weights[i]), largest);
  }
  out.scales[tile] = largest * (1 / Chunk::kLargest);
  const Floats factor = largest > 1e-33F ? Chunk::kLargest / largest : Floats{};
  // The low half of such a sum is the rounded product.
  const auto rounded = [&](size_t i) { return as<Bits>(fma(weights[i], factor, splat(0x1.8p23F))); };
  for (size_t pair = 0; pair < count / 2; ++pair) {
    const size_t i = pair + pair / 8 * 8;
    out.pairs[pair][tile] = as<Ints>(select_bits(0xffff, rounded(i), rounded(i + 8) << 16));
  }
}

// It fetches the chunks that follow, which are the next columns', since a prompt's are too many for the
// caches.
template <size_t kColumns>
[[gnu::noinline]] void add_products(const WideChunk& weights, size_t count, const Chunk* in, float* sums) {
  constexpr size_t kFetchStep = kGemmColumns * sizeof(Chunk) / (Chunk::kSize / 2) + 1;
  Ints first[kColumns] = {};
  Ints second[kColumns] = {};
  size_t pair = 0;
  do {
    __builtin_prefetch(reinterpret_cast<const std::byte*>(in + kColumns) + pair * kFetchStep);
    THERMITE_UNROLL
    for (size_t column = 0; column < kColumns; ++column) {
      const Ints values = splat_word(in[column].values + 2 * pair);
      first[column] = dot_pairs(first[column], weights.pairs[pair][0], values);
      second[column] = dot_pairs(second[column], weights.pairs[pair][1], values);
    }
  } while (++pair < count / 2);
  THERMITE_UNROLL
  for (size_t column = 0; column < kColumns; ++column) {
    float* sum = sums + column * kPanelRows;
    store(sum, fma(to_floats(first[column]), weights.scales[0] * in[column].scale, load<Floats>(sum)));
    store(sum + kLanes,
          fma(to_floats(second[column]), weights.scales[1] * in[column].scale, load<Floats>(sum + kLanes)));
  }
}

inline void gemm(const Panel& panel, const Chunk* in, size_t columns, float* sums) {
  const size_t padded = (columns + kGemmStep - 1) / kGemmStep * kGemmStep;
  __builtin_memset(sums, 0, padded * kPanelRows * sizeof(float));
  WideChunk weights;
  for (size_t start = 0; start < panel.width; start += Chunk::kSize, in += padded) {
    const size_t count = smaller(Chunk::kSize, panel.width - start);
    for (size_t tile = 0; tile < 2; ++tile) {
      if (panel.type == Type::f16) widen_floats<Type::f16>(panel, start, count, tile, weights);
      if (panel.type == Type::bf16) widen_floats<Type::bf16>(panel, start, count, tile, weights);
      visit_quantised(panel.type, [&]<Type kType>() { widen<kType>(panel, start, count, tile, weights); });
    }
    size_t column = 0;
    for (; column + kGemmColumns <= padded; column += kGemmColumns)
      add_products<kGemmColumns>(weights, count, in + column, sums + column * kPanelRows);
    for (; column < padded; column += kGemmStep)
      add_products<kGemmStep>(weights, count, in + column, sums + column * kPanelRows);
  }
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
