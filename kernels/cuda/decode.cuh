#pragma once

// The arithmetic of quantised weights, for GEMV and GEMM alike. Codes become exact small integers in half2, a
// group's products are summed in half2, and everything after that is float.

#include "cuda/layout.hpp"
#include "cuda/simt.cuh"

namespace thermite::kernels::THERMITE_GPU {

// Codes `pair` and `pair` + 16, less the centre. Loops over pairs are unrolled, so only the last lines
// remain.
template <unsigned kBits>
__device__ __forceinline__ __half2 code_pair(const unsigned (&words)[kBits], unsigned pair) {
  constexpr unsigned kBothHalves = 0x10001;
  constexpr unsigned kMantissaBits = 10;
  const unsigned start = pair * kBits % 16;
  // Two neighbours share a shift if the mantissa has room for both.
  const bool is_whole = start + kBits <= 16;
  const unsigned offset =
      is_whole && pair % 2 == 1 && start >= kBits && 2 * kBits <= kMantissaBits ? kBits : 0;
  unsigned bits = words[pair * kBits / 16] >> (start - offset);
  if (!is_whole) {
    const unsigned first_part = ((1U << (16 - start)) - 1) * kBothHalves;
    bits = select_bits(first_part, bits, words[pair * kBits / 16 + 1] << (16 - start));
  }
  // In the mantissa of this power of two, the code's lowest bit is worth 1.
  const unsigned power = (15 + kMantissaBits - offset) << kMantissaBits;
  const unsigned mask = ((1U << kBits) - 1) << offset;
  const unsigned centre = power | 1U << (kBits - 1) << offset;
  return __hsub2(as_half2(and_or(bits, mask * kBothHalves, power * kBothHalves)),
                 as_half2(centre * kBothHalves));
}

struct PackedScales {
  std::uint64_t fields;
  uint4 block;
};

template <bool kIsShared, typename Value>
__device__ __forceinline__ Value read(const Value& value) {
  if constexpr (kIsShared)
    return value;
  else
    return __ldg(&value);
}

template <bool kIsShared, Type kType>
__device__ __forceinline__ PackedScales read_scales(const StepScales<kType>& step, unsigned lane) {
  PackedScales scales = {
      read<kIsShared>(step.low_fields[lane]) | std::uint64_t{read<kIsShared>(step.high_fields[lane])} << 32,
      {}};
  if constexpr (Format<kType>::kHasMins) {
    scales.block = read<kIsShared>(step.blocks[lane % kTileQuads]);
  } else if constexpr (Format<kType>::kIsK) {
    const uint2 halves = read<kIsShared>(step.blocks[lane % kTileQuads]);
    scales.block = {halves.x, halves.y, 0, 0};
  }
  return scales;
}

// Through a mantissa, since Pascal converts integers at a quarter of the rate.
template <Type kType>
__device__ __forceinline__ float field_value(std::uint64_t fields, unsigned index) {
  using F = Format<kType>;
  const auto bits = static_cast<unsigned>(fields >> index * F::kFieldBits);
  return __uint_as_float(and_or(bits, (1U << F::kFieldBits) - 1, 0x4b000000)) - (0x1p23F + F::kFieldZero);
}

__device__ __forceinline__ float half_of(unsigned word, unsigned index) {
  return index == 0 ? __low2float(as_half2(word)) : __high2float(as_half2(word));
}

// x is the group's scale. y is the scale of its second half if it is split, and if it has a min, the weight
// of the centre code.
template <Type kType>
__device__ __forceinline__ float2 group_scales(const PackedScales& packed, unsigned lane_row) {
  using F = Format<kType>;
  if constexpr (F::kIsK) {
    const float first = field_value<kType>(packed.fields, 2 * lane_row);
    const float second = field_value<kType>(packed.fields, 2 * lane_row + 1);
    if constexpr (F::kHasMins) {
      const unsigned halves = word_of(packed.block, lane_row);
      const float scale = half_of(halves, 0) * first;
      return {scale, fmaf(scale, F::kCentre, -(half_of(halves, 1) * second))};
    } else {
      const float scale = half_of(word_of(packed.block, lane_row / 2), lane_row % 2);
      return {scale * first, scale * second};
    }
  } else {
    return {half_of(static_cast<unsigned>(packed.fields >> lane_row / 2 * 32), lane_row % 2), 0};
  }
}

template <Type kType>
__device__ __forceinline__ float add_group(float total, __half2 sums, float2 scales, float2 scale_and_sum) {
  if constexpr (Format<kType>::kHasSplitGroups) {
    return fmaf(fmaf(__high2float(sums), scales.y, __low2float(sums) * scales.x), scale_and_sum.x, total);
  } else {
    if constexpr (Format<kType>::kHasMins) total = fmaf(scales.y, scale_and_sum.y, total);
    const float sum = __low2float(__hadd2(__low2half2(sums), __high2half2(sums)));
    return fmaf(sum * scales.x, scale_and_sum.x, total);
  }
}

}  // namespace thermite::kernels::THERMITE_GPU
