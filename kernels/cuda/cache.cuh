#pragma once

// The KV cache, in units of 16 bytes: 8 halves, or 16 bytes with a half for their scale.
//
// Values are [head][position][unit]. Keys are [head][position / 32][unit][position % 32], so that the lanes
// of a warp, which take a position each, read neighbouring units.

#include "cuda/simt.cuh"
#include "thermite/kernels.hpp"

namespace thermite::kernels::THERMITE_GPU {

__host__ __device__ constexpr unsigned unit_values(CacheType type) { return type == CacheType::f16 ? 8 : 16; }

// Of the keys, or of the values.
inline std::size_t cache_units(const CacheShape& shape) {
  return shape.heads * round_up(shape.capacity, kWarp) * (shape.head_size / unit_values(shape.type));
}

template <CacheType kType>
struct Cache {
  static constexpr unsigned kUnitFours = unit_values(kType) / 4;
  static constexpr float kLargestHalf = 65504;
  static constexpr int kByteZero = 128;

  Cache(void* memory, const CacheShape& shape)
      : units(static_cast<uint4*>(memory)),
        scales(reinterpret_cast<std::uint16_t*>(units + 2 * cache_units(shape))),
        first_value(cache_units(shape)),
        capacity(round_up(shape.capacity, kWarp)),
        head_units(shape.head_size / unit_values(kType)) {}

  // The position's next unit is kWarp further.
  __device__ __forceinline__ std::size_t key_index(unsigned head, unsigned position) const {
    return (std::size_t{head} * capacity + position / kWarp * kWarp) * head_units + position % kWarp;
  }

  __device__ __forceinline__ std::size_t value_index(unsigned head, unsigned position) const {
    return first_value + (std::size_t{head} * capacity + position) * head_units;
  }

  __device__ __forceinline__ void store(std::size_t index, const float* values) const {
    if constexpr (kType == CacheType::f16) {
      units[index] = {two_halves(values), two_halves(values + 2), two_halves(values + 4),
                      two_halves(values + 6)};
    } else {
      float peak = 0;
#pragma unroll
      for (unsigned four = 0; four < kUnitFours; ++four) {
        peak = fmaxf(peak, largest_magnitude(load_four(values + 4 * four)));
      }
      // Raised by the smallest half, so that a tiny scale cannot round to zero.
      const __half2 scale = __floats2half2_rn(fminf(peak * (1.0F / 127) + 0x1p-24F, kLargestHalf), 0);
      const float inverse = __fdividef(1.0F, __low2float(scale));
      scales[index] = bits_of(scale);
      units[index] = {four_bytes(values, inverse), four_bytes(values + 4, inverse),
                      four_bytes(values + 8, inverse), four_bytes(values + 12, inverse)};
    }
  }

  __device__ __forceinline__ float scale(std::size_t index) const {
    return kType == CacheType::f16 ? 1 : __low2float(as_half2(__ldg(scales + index)));
  }

  __device__ __forceinline__ static float4 four_of(uint4 unit, float scale, unsigned four) {
    if constexpr (kType == CacheType::f16) {
      return four_halves(word_of(unit, 2 * four), word_of(unit, 2 * four + 1));
    } else {
      const unsigned bytes = word_of(unit, four);
      return scaled({byte_value(bytes, 0), byte_value(bytes, 1), byte_value(bytes, 2), byte_value(bytes, 3)},
                    scale);
    }
  }

  __device__ __forceinline__ float4 load_four_of(std::size_t index, unsigned four) const {
    if constexpr (kType == CacheType::f16) {
      const uint2 halves = __ldg(reinterpret_cast<const uint2*>(units + index) + four);
      return four_halves(halves.x, halves.y);
    } else {
      return four_of({__ldg(reinterpret_cast<const unsigned*>(units + index) + four), 0, 0, 0}, scale(index),
                     0);
    }
  }

  uint4* units;
  std::uint16_t* scales;
  std::size_t first_value;
  unsigned capacity;
  unsigned head_units;

 private:
  __device__ __forceinline__ static float limited(float value, float limit) {
    return fabsf(value) > limit ? copysignf(limit, value) : value;
  }

  __device__ __forceinline__ static unsigned two_halves(const float* values) {
    return bits_of(
        __floats2half2_rn(limited(__ldg(values), kLargestHalf), limited(__ldg(values + 1), kLargestHalf)));
  }

  __device__ __forceinline__ static unsigned four_bytes(const float* values, float inverse) {
    unsigned bytes = 0;
#pragma unroll
    for (unsigned index = 0; index < 4; ++index) {
      const int code = __float2int_rn(limited(__ldg(values + index) * inverse, 127));
      bytes |= static_cast<unsigned>(code + kByteZero) << 8 * index;
    }
    return bytes;
  }

  // Through a mantissa, since Pascal converts integers at a quarter of the rate.
  __device__ __forceinline__ static float byte_value(unsigned bytes, unsigned index) {
    return __uint_as_float(__byte_perm(bytes, 0x4b000000, 0x7440 + index)) - (0x1p23F + kByteZero);
  }
};

}  // namespace thermite::kernels::THERMITE_GPU
