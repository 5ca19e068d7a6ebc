#pragma once

// What all kernels share. They are compiled without implicit fused multiply-adds, so that every instance of a
// template rounds alike.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "cuda/platform.hpp"

#ifdef THERMITE_EMULATED
#include "cuda/emulator/intrinsics.hpp"
#else
#include <cuda_fp16.h>
#endif

namespace thermite::kernels::THERMITE_GPU {

// The emulator has a twin of each of these.
#ifndef THERMITE_EMULATED

// A kernel has one such structure.
template <typename Memory>
__device__ __forceinline__ Memory& shared_memory() {
  __shared__ Memory memory;
  return memory;
}

// Any function of three bits, by its truth table. From C++ with two constants, nvcc makes two instructions.
template <unsigned kTable>
__device__ __forceinline__ unsigned logic(unsigned first, unsigned second, unsigned third) {
  unsigned result;
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(first), "r"(second), "r"(third), "n"(kTable));
  return result;
}

// As __byte_perm, without its masking of the choices, which must each be below 8.
__device__ __forceinline__ unsigned permute(unsigned low, unsigned high, unsigned choices) {
  unsigned result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(choices));
  return result;
}

// A subtraction that the compiler leaves as it is.
template <unsigned kAmount>
__device__ __forceinline__ unsigned count_down(unsigned count) {
  asm("sub.u32 %0, %0, %1;" : "+r"(count) : "n"(kAmount));
  return count;
}

__device__ __forceinline__ __half2 as_half2(unsigned bits) {
  __half2 pair;
  memcpy(static_cast<void*>(&pair), &bits, sizeof bits);
  return pair;
}

__device__ __forceinline__ unsigned bits_of(__half2 pair) {
  unsigned bits;
  memcpy(&bits, &pair, sizeof bits);
  return bits;
}

#endif

inline constexpr unsigned kAllLanes = 0xffffffff;

// A truth table is the function's value on these.
inline constexpr unsigned kFirst = 0xf0;
inline constexpr unsigned kSecond = 0xcc;
inline constexpr unsigned kThird = 0xaa;

__device__ __forceinline__ unsigned and_or(unsigned bits, unsigned mask, unsigned set) {
  return logic < (kFirst & kSecond) | kThird > (bits, mask, set);
}

__device__ __forceinline__ unsigned select_bits(unsigned mask, unsigned inside, unsigned outside) {
  return logic < (kFirst & kSecond) | (kThird & ~kSecond) > (inside, mask, outside);
}

__device__ __forceinline__ unsigned xor_masked(unsigned bits, unsigned others, unsigned mask) {
  return logic < kFirst ^ (kSecond & kThird) > (bits, others, mask);
}

// Orders floats as unsigned numbers, with both zeros equal and NaN below all.
__device__ __forceinline__ unsigned rank_of(float value) {
  if (isnan(value)) return 0;
  const unsigned bits = value == 0 ? 0 : __float_as_uint(value);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000;
}

__device__ __forceinline__ unsigned word_of(uint4 words, unsigned index) {
  return index == 0 ? words.x : index == 1 ? words.y : index == 2 ? words.z : words.w;
}

__device__ __forceinline__ float4 four_halves(unsigned first, unsigned second) {
  return {__low2float(as_half2(first)), __high2float(as_half2(first)), __low2float(as_half2(second)),
          __high2float(as_half2(second))};
}

__device__ __forceinline__ float4 load_four(const float* values) {
  return __ldg(reinterpret_cast<const float4*>(values));
}

__device__ __forceinline__ float4 scaled(float4 values, float factor) {
  return {values.x * factor, values.y * factor, values.z * factor, values.w * factor};
}

__device__ __forceinline__ float4 add_scaled(float4 sum, float4 values, float factor) {
  return {fmaf(values.x, factor, sum.x), fmaf(values.y, factor, sum.y), fmaf(values.z, factor, sum.z),
          fmaf(values.w, factor, sum.w)};
}

__device__ __forceinline__ float add_dot(float sum, float4 left, float4 right) {
  return fmaf(left.w, right.w, fmaf(left.z, right.z, fmaf(left.y, right.y, fmaf(left.x, right.x, sum))));
}

__device__ __forceinline__ float largest_magnitude(float4 values) {
  return fmaxf(fmaxf(fabsf(values.x), fabsf(values.y)), fmaxf(fabsf(values.z), fabsf(values.w)));
}

// Over each kLanes neighbours, which all get the result. The whole warp must call these.
template <unsigned kLanes = kWarp>
__device__ __forceinline__ float lane_sum(float value) {
#pragma unroll
  for (unsigned gap = kLanes / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(kAllLanes, value, gap);
  return value;
}

template <unsigned kLanes = kWarp>
__device__ __forceinline__ float lane_max(float value) {
#pragma unroll
  for (unsigned gap = kLanes / 2; gap > 0; gap /= 2)
    value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, gap));
  return value;
}

// The fast division gives 0 for a huge or infinite divisor, which is the limit.
__device__ __forceinline__ float sigmoid(float value) { return __fdividef(1.0F, 1.0F + expf(-value)); }
__device__ __forceinline__ float silu(float value) { return value * sigmoid(value); }

}  // namespace thermite::kernels::THERMITE_GPU
