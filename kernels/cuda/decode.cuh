#pragma once

// The arithmetic of quantised weights, for GEMV and GEMM alike. Codes become exact small numbers in half2, a
// group's products are summed in half2, and everything after that is float.

#include "cuda/layout.hpp"
#include "cuda/simt.cuh"

namespace thermite::kernels::THERMITE_GPU {

// A pair of plain codes, less the centre. Loops over pairs are unrolled, so only the last lines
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

// As visit_quantised, for kernels.
template <Type kType = Type::q8_0, typename Visitor>
__device__ __forceinline__ void with_type(Type type, const Visitor& visit) {
  if constexpr (kType == Type::iq1_s) {
    visit(Format<kType>());
  } else if (type == kType) {
    visit(Format<kType>());
  } else {
    with_type<Type{static_cast<int>(kType) + 1}>(type, visit);
  }
}

// A lane's fields and block scales as they were loaded. To compute anything would wait for the loads.
struct LaneScales {
  uint4 fields;  // A slice of one byte is in the last word.
  uint4 blocks;
};

template <typename Value>
__device__ __forceinline__ Value load_item(const std::byte* array, unsigned index) {
  return __ldg(reinterpret_cast<const Value*>(array) + index);
}

template <typename F>
__device__ __forceinline__ LaneScales load_scales(const std::byte* step, unsigned lane) {
  const auto slice = [step](unsigned size) { return step + (F::kFieldsAt + F::before_slice(size) * kWarp); };
  unsigned fields[4] = {};
  LaneScales scales = {};
  if constexpr ((F::kFieldBytes & 8) != 0) {
    const auto two = load_item<uint2>(slice(8), lane);
    fields[0] = two.x;
    fields[1] = two.y;
  }
  if constexpr ((F::kFieldBytes & 4) != 0)
    fields[F::before_slice(4) / 4] = load_item<unsigned>(slice(4), lane);
  if constexpr ((F::kFieldBytes & 2) != 0)
    fields[F::before_slice(2) / 4] = load_item<std::uint16_t>(slice(2), lane);
  if constexpr ((F::kFieldBytes & 1) != 0) fields[3] = load_item<std::uint8_t>(slice(1), lane);
  scales.fields = F::kFieldBytes == 16 ? load_item<uint4>(slice(16), lane)
                                       : uint4{fields[0], fields[1], fields[2], fields[3]};
  if constexpr (F::kBlockBytes == 4) scales.blocks = load_item<uint4>(step + F::kBlocksAt, lane % kTileQuads);
  if constexpr (F::kBlockBytes == 2) {
    const auto halves = load_item<uint2>(step + F::kBlocksAt, lane % kTileQuads);
    scales.blocks = {halves.x, halves.y, 0, 0};
  }
  return scales;
}

__device__ __forceinline__ float half_of(unsigned word, unsigned index) {
  return index == 0 ? __low2float(as_half2(word)) : __high2float(as_half2(word));
}

__device__ __forceinline__ unsigned bits_from(unsigned low, unsigned high, unsigned start) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> start);
}

struct Quarter {
  __half2 pairs[4];
};

// One run of one row.
template <typename F>
class Run {
 public:
  __device__ __forceinline__ Run(const unsigned (&words)[F::kWords], const LaneScales& scales,
                                 unsigned lane_row)
      : words_(words), signs_(words[F::kWords - 1]) {
    uint4 fields = scales.fields;
    if constexpr (F::kFieldBytes % 2 == 1) (F::kFieldBytes < 4 ? fields.x : fields.z) |= fields.w << 16;
    const unsigned start = lane_row * F::kFieldBits;
    field_ = word_of(fields, start / 32) >> start % 32;
    if (start % 32 + F::kFieldBits > 32)
      field_ = bits_from(word_of(fields, start / 32), word_of(fields, start / 32 + 1), start % 32);
    spare_ = field_;
    if constexpr (F::kSigns == Signs::even) {
      (F::kFieldBits == 0 ? field_ : spare_) = signs_ >> 28;
      signs_ = xor_masked(signs_ << 4, signs_, 0x0fffffff);
    }
    const uint4 halves = F::kHasGroupScales ? scales.blocks : scales.fields;
    scale_ = F::kHasMins ? half_of(word_of(halves, lane_row), 0)
                         : half_of(word_of(halves, lane_row / 2), lane_row % 2);
    min_scale_ = F::kHasMins ? half_of(word_of(halves, lane_row), 1) : 0;
  }

  // x is the group's scale, and with mins y is the weight of the centre code.
  __device__ __forceinline__ float2 group_scales(unsigned group) const {
    if constexpr (!F::kHasGroupScales) return {scale_, fmaf(scale_, F::kCentre, min_scale_)};
    const float scale = scale_ * field_value(F::kHasMins ? 2 * group : group);
    return {scale, F::kHasMins ? fmaf(scale, F::kCentre, -(min_scale_ * field_value(2 * group + 1))) : 0};
  }

  // `table` is what tables.cpp makes for the type.
  __device__ __forceinline__ Quarter decode(unsigned quarter, const void* table) const {
    unsigned bits[4] = {};
    if constexpr (F::kEntrySize == 4) {
      const uint2 first = static_cast<const uint2*>(table)[index(2 * quarter)];
      const uint2 second = static_cast<const uint2*>(table)[index(2 * quarter + 1)];
      bits[0] = first.x, bits[1] = first.y, bits[2] = second.x, bits[3] = second.y;
    } else if constexpr (F::kEntrySize == 8 && F::kWords == 2) {
      const uint2 choices = static_cast<const uint2*>(table)[index(quarter)];
#pragma unroll
      for (unsigned pair = 0; pair < 4; ++pair)  // Among the halves 8/8, 25/8 and 43/8.
        bits[pair] = permute(0x42403c00, 0x4560, (pair < 2 ? choices.x : choices.y) >> pair % 2 * 16);
    } else if constexpr (F::kEntrySize == 8) {
      decode_ternary(bits, quarter, static_cast<const unsigned*>(table)[index(quarter)]);
    } else if constexpr (F::kHasTable) {
#pragma unroll
      for (unsigned pair = 0; pair < 4; ++pair)
        bits[pair] = static_cast<const unsigned*>(table)[words_[quarter] >> 8 * pair & 255];
    }
    Quarter result;
#pragma unroll
    for (unsigned pair = 0; pair < 4; ++pair) {
      if constexpr (F::kSigns == Signs::each || F::kSigns == Signs::even)
        bits[pair] = xor_masked(bits[pair], signs_ << (15 - sign_place(8 * quarter + 2 * pair)), 0x80008000);
      if constexpr (F::kHasTable)
        result.pairs[pair] = as_half2(bits[pair]);
      else
        result.pairs[pair] = code_pair(words_, 4 * quarter + pair);
    }
    return result;
  }

 private:
  // Through a mantissa, since Pascal converts integers at a quarter of the rate.
  __device__ __forceinline__ float field_value(unsigned item) const {
    constexpr unsigned kIsOdd = F::kEntrySize != 0 ? 1 : 0;
    const unsigned start = F::kScalesAt + item * F::kScaleBits;
    const unsigned bits = start == 0 ? field_ << kIsOdd : field_ >> (start - kIsOdd);
    return __uint_as_float(and_or(bits, ((1U << F::kScaleBits) - 1) << kIsOdd, 0x4b000000 | kIsOdd)) -
           (0x1p23F + F::kScaleZero);
  }

  __device__ __forceinline__ unsigned index(unsigned entry) const {
    const unsigned start = entry * F::kIndexBits;
    const auto word = [&](unsigned at) { return at < F::kIndexWords ? words_[at % F::kIndexWords] : spare_; };
    const unsigned bits = start % 32 + F::kIndexBits <= 32
                              ? word(start / 32) >> start % 32
                              : bits_from(word(start / 32), word(start / 32 + 1), start % 32);
    return bits & ((1U << F::kIndexBits) - 1);
  }

  // Each digit goes into the mantissa of 128, from which 129 is taken, less or plus an eighth.
  __device__ __forceinline__ void decode_ternary(unsigned (&bits)[4], unsigned quarter,
                                                 unsigned digits) const {
    const unsigned sign = spare_ >> (F::kEntrySignsAt + (F::kSigns == Signs::each_entry ? quarter : 0)) & 1;
    const __half2 centre = as_half2(sign != 0 ? 0x58095809 : 0x58075807);
#pragma unroll
    for (unsigned pair = 0; pair < 4; ++pair)
      bits[pair] = bits_of(__hsub2(as_half2(and_or(digits >> 2 * pair, 0x00180018, 0x58005800)), centre));
  }

  const unsigned (&words_)[F::kWords];
  unsigned signs_;
  unsigned field_;
  unsigned spare_;  // Where the indices go on.
  float scale_;
  float min_scale_;
};

__device__ __forceinline__ float sum_of_pair(__half2 sums) {
  return __low2float(__hadd2(__low2half2(sums), __high2half2(sums)));
}

}  // namespace thermite::kernels::THERMITE_GPU
