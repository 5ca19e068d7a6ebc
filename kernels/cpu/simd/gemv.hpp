#pragma once

// Quantised weights times a few columns. Memory sets the pace, so each weight is read once, in order.

#include <utility>

#include "cpu/simd/tile.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

// The sums of neighbouring lanes, first of `a` and then of `b`.
template <size_t... kLane>
THERMITE_INLINE Ints add_neighbours(Ints a, Ints b, std::index_sequence<kLane...>) {
  return __builtin_shufflevector(a, b, (2 * kLane)...) + __builtin_shufflevector(a, b, (2 * kLane + 1)...);
}

// Leaves the sum of each sixteen values in the first vectors.
THERMITE_INLINE void sum_sixteens(Ints (&values)[Span::kSize / kLanes]) {
  THERMITE_UNROLL
  for (size_t count = Span::kSize / kLanes / 2; count >= 16 / kLanes; count /= 2) {
    THERMITE_UNROLL
    for (size_t i = 0; i < count; ++i)
      values[i] = add_neighbours(values[2 * i], values[2 * i + 1], std::make_index_sequence<kLanes>());
  }
}

inline void make_spans(const float* in, size_t width, Span* out) {
  constexpr float kLargest = 64 * 128;
  for (size_t start = 0; start < width; start += Span::kSize, ++out) {
    const size_t count = smaller(Span::kSize, width - start);
    const float largest = largest_magnitude(in + start, count);
    const float factor = factor_for(largest, kLargest);
    out->scale = largest / kLargest;
    // A NaN would overflow the sums. The infinite scale still spoils the result, as it should.
    const std::int32_t mask = largest <= __FLT_MAX__ ? -1 : 0;
    Ints wholes[Span::kSize / kLanes];
    for (size_t i = 0; i < Span::kSize; i += kLanes) {
      const Ints whole = i < count ? round_to_ints(load<Floats>(in + start + i) * factor) & mask : Ints{};
      const Ints high = (whole + 64) >> 7;
      store(out->high + i, __builtin_convertvector(high, LaneBytes));
      store(out->low + i, __builtin_convertvector(whole - (high << 7), LaneBytes));
      wholes[i / kLanes] = whole;
    }
    sum_sixteens(wholes);
    for (size_t i = 0; i < 16; i += kLanes) store(out->negated_sums + i, -wholes[i / kLanes]);
    for (size_t i = 0; i < 8; ++i)
      out->negated_sums[16 + i] = out->negated_sums[2 * i] + out->negated_sums[2 * i + 1];
    for (size_t i = 0; i < 24; ++i) out->sums[i] = -static_cast<float>(out->negated_sums[i]);
    for (size_t i = 0; i < count; i += 16) {
      using Pairs [[gnu::vector_size(16)]] = std::uint16_t;
      const auto as_quads = [](std::int8_t* sixteen) {
        store(sixteen, __builtin_shufflevector(load<Pairs>(sixteen), Pairs{}, 0, 4, 1, 5, 2, 6, 3, 7));
      };
      as_quads(out->high + i);
      as_quads(out->low + i);
    }
  }
}

// `sums` has a vector for each column, a panel's rows apart.
template <Type kType, size_t kColumns>
[[gnu::noinline]] void gemv_tile(const Panel& panel, size_t tile, const Span* in, float* sums) {
  using Tile = TileBlock<kType>;
  const size_t width = panel.width;
  const size_t spans = (width + Span::kSize - 1) / Span::kSize;
  Tile block(panel, tile, 0);
  Floats total[kColumns] = {};
  for (size_t start = 0; start < width; start += Span::kSize, ++in) {
    const size_t runs = Tile::kHasGroups ? kBlockRuns : smaller(Span::kSize, width - start) / kRunWeights;
    Floats scaled[kColumns] = {};
    Floats least[kColumns] = {};
    THERMITE_KEEP_LOOP
    for (size_t index = 0; index < runs; ++index) {
      const TileRun<kType> run(block, Tile::kHasGroups ? index : 0);
      THERMITE_UNROLL
      for (int part = 0; part < Tile::kRunGroups; ++part) {
        const size_t group = index * Tile::kRunGroups + part;
        const size_t sum_at = Tile::kRunGroups == 1 ? 16 + group : group;
        Bits codes[Tile::kGroupQuads];
        THERMITE_UNROLL
        for (int quad = 0; quad < Tile::kGroupQuads; ++quad)
          codes[quad] = run.codes(part * Tile::kGroupQuads + quad);
        const Floats scale = Tile::kHasGroups ? run.group_scale(part) : block.scale();
        THERMITE_UNROLL
        for (size_t column = 0; column < kColumns; ++column) {
          const Span& span = in[column * spans];
          QuadSum<Tile::kValueBits, Tile::kGroupQuads> sum(
              Tile::kHasMins ? Ints{} : splat_word(span.negated_sums + sum_at) << (Tile::kValueBits - 1));
          THERMITE_UNROLL
          for (int quad = 0; quad < Tile::kGroupQuads; ++quad) {
            const size_t at = group * Tile::kCode.group + 4 * quad;
            sum.add(codes[quad], span.high + at, span.low + at);
          }
          scaled[column] = fma(to_floats(sum.total()), scale, scaled[column]);
          if constexpr (Tile::kHasMins)
            least[column] = fma(Tile::kHasGroups ? run.group_min(part) : block.min_scale(),
                                splat(span.sums[sum_at]), least[column]);
        }
      }
      if constexpr (!Tile::kHasGroups) block.advance();
    }
    THERMITE_UNROLL
    for (size_t column = 0; column < kColumns; ++column) {
      if constexpr (Tile::kHasGroups) scaled[column] *= block.scale();
      if constexpr (Tile::kHasMins)
        scaled[column] += Tile::kHasGroups ? -least[column] * block.min_scale() : least[column];
      total[column] = fma(scaled[column], splat(in[column * spans].scale), total[column]);
    }
    if constexpr (Tile::kHasGroups) block.advance();
  }
  for (size_t column = 0; column < kColumns; ++column) store(sums + column * kPanelRows, total[column]);
}

// Takes as many columns at once as there is a loop for. Plain C++ gains too little from that to compile it.
template <Type kType, size_t kColumns = kLanes == 4 ? 1 : 4>
THERMITE_INLINE void gemv_columns(const Panel& panel, size_t tile, const Span* in, size_t columns,
                                  float* sums) {
  const size_t spans = (panel.width + Span::kSize - 1) / Span::kSize;
  for (; columns >= kColumns; columns -= kColumns, in += kColumns * spans, sums += kColumns * kPanelRows)
    gemv_tile<kType, kColumns>(panel, tile, in, sums);
  if constexpr (kColumns > 1) gemv_columns<kType, kColumns / 2>(panel, tile, in, columns, sums);
}

inline void gemv(const Panel& panel, const Span* in, size_t columns, float* sums) {
  for (size_t tile = 0; tile < 2; ++tile) {
    visit_quantised(panel.type, [&]<Type kType>() {
      gemv_columns<kType>(panel, tile, in, columns, sums + tile * kLanes);
    });
  }
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
