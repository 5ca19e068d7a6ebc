#pragma once

// Quantised weights times a few columns. Memory sets the pace, so each weight is read once, in order.

#include "cpu/simd/tile.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

inline void make_spans(const float* in, size_t width, Span* out) {
  constexpr float kLargest = 64 * 128;
  for (size_t start = 0; start < width; start += Span::kSize, ++out) {
    const size_t count = smaller(Span::kSize, width - start);
    const float largest = largest_magnitude(in + start, count);
    const float factor = factor_for(largest, kLargest);
    out->scale = largest / kLargest;
    // A NaN would overflow the sums. The infinite scale still spoils the result, as it should.
    const std::int32_t mask = largest <= __FLT_MAX__ ? -1 : 0;
    float sums[Span::kSize / 16] = {};
    for (size_t group = 0; group < count / 16; ++group) {
      Ints sum{};
      for (size_t i = 16 * group; i < 16 * (group + 1); i += kLanes) {
        const Ints whole = round_to_ints(load<Floats>(in + start + i) * factor) & mask;
        const Ints high = (whole + 64) >> 7;
        store(out->high + i, __builtin_convertvector(high, LaneBytes));
        store(out->low + i, __builtin_convertvector(whole - high * 128, LaneBytes));
        sum += whole;
      }
      sums[group] = sum_of(to_floats(sum));
    }
    const auto offset = [](int zero, float sum) {
      return static_cast<std::int32_t>(static_cast<float>(-zero) * sum);
    };
    for (size_t group = 0; group < 16; ++group) {
      out->q3_k_offsets[group] = offset(TileBlock<Type::q3_k>::kCode.zero, sums[group]);
      out->q6_k_offsets[group] = offset(TileBlock<Type::q6_k>::kCode.zero, sums[group]);
    }
    for (size_t group = 0; group < 8; ++group) {
      out->sums[group] = sums[2 * group] + sums[2 * group + 1];
      out->q4_0_offsets[group] = offset(TileBlock<Type::q4_0>::kCode.zero, out->sums[group]);
      out->q8_0_offsets[group] = offset(TileBlock<Type::q8_0>::kCode.zero, out->sums[group]);
    }
  }
}

template <Type kType>
THERMITE_INLINE Ints offset_of(const Span& span, size_t group) {
  if constexpr (kType == Type::q4_0) return splat_word(span.q4_0_offsets + group);
  if constexpr (kType == Type::q8_0) return splat_word(span.q8_0_offsets + group);
  if constexpr (kType == Type::q3_k) return splat_word(span.q3_k_offsets + group);
  if constexpr (kType == Type::q6_k) return splat_word(span.q6_k_offsets + group);
  return Ints{};
}

// `sums` has a vector for each column, a panel's rows apart.
template <Type kType, size_t kColumns>
[[gnu::noinline]] void gemv_tile(const std::byte* tile, size_t width, const Span* in, float* sums) {
  using Tile = TileBlock<kType>;
  const size_t spans = (width + Span::kSize - 1) / Span::kSize;
  Tile block{tile};
  Floats total[kColumns] = {};
  for (size_t start = 0; start < width; start += Span::kSize, ++in) {
    const size_t runs = Tile::kHasGroups ? 8 : smaller(Span::kSize, width - start) / 32;
    Floats scaled[kColumns] = {};
    Floats least[kColumns] = {};
    for (size_t run = 0; run < runs; ++run) {
      THERMITE_UNROLL
      for (int part = 0; part < Tile::kRunGroups; ++part) {
        const size_t group = run * Tile::kRunGroups + part;
        Bits codes[Tile::kGroupQuads];
        THERMITE_UNROLL
        for (int quad = 0; quad < Tile::kGroupQuads; ++quad)
          codes[quad] = block.codes(Tile::kHasGroups ? run : 0, part * Tile::kGroupQuads + quad);
        const Floats scale = Tile::kHasGroups ? block.scales(group) : block.scale();
        THERMITE_UNROLL
        for (size_t column = 0; column < kColumns; ++column) {
          const Span& span = in[column * spans];
          QuadSum<Tile::kCode.bits, Tile::kGroupQuads> sum(offset_of<kType>(span, group));
          THERMITE_UNROLL
          for (int quad = 0; quad < Tile::kGroupQuads; ++quad) {
            const size_t at = group * Tile::kCode.group + 4 * quad;
            sum.add(codes[quad], span.high + at, span.low + at);
          }
          scaled[column] = fma(to_floats(sum.total()), scale, scaled[column]);
          if constexpr (Tile::kCode.has_mins)
            least[column] = fma(block.mins(group), splat(span.sums[group]), least[column]);
        }
      }
      if constexpr (!Tile::kHasGroups) block.at += Tile::kBytes;
    }
    THERMITE_UNROLL
    for (size_t column = 0; column < kColumns; ++column) {
      if constexpr (Tile::kHasGroups) scaled[column] *= block.scale();
      if constexpr (Tile::kCode.has_mins) scaled[column] -= least[column] * block.min_scale();
      total[column] = fma(scaled[column], splat(in[column * spans].scale), total[column]);
    }
    if constexpr (Tile::kHasGroups) block.at += Tile::kBytes;
  }
  for (size_t column = 0; column < kColumns; ++column) store(sums + column * kPanelRows, total[column]);
}

inline void gemv(const Panel& panel, const Span* in, size_t columns, float* sums) {
  const size_t spans = (panel.width + Span::kSize - 1) / Span::kSize;
  with_type(panel.type, [&]<Type kType>() {
    const size_t tile_bytes = panel.width / TileBlock<kType>::kWeights * TileBlock<kType>::kBytes;
    for (size_t tile = 0; tile < 2; ++tile) {
      for (size_t column = 0, step = 0; column < columns; column += step) {
        step = columns - column >= 4 ? 4 : smaller<size_t>(columns - column, 2);
        const auto loop = step == 4   ? gemv_tile<kType, 4>
                          : step == 2 ? gemv_tile<kType, 2>
                                      : gemv_tile<kType, 1>;
        loop(panel.weights + tile * tile_bytes, panel.width, in + column * spans,
             sums + column * kPanelRows + tile * kLanes);
      }
    }
  });
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
