#pragma once

// What a kernel may call, in plain C++.

#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "cuda/emulator/half2.hpp"
#include "cuda/emulator/threads.hpp"

namespace thermite::kernels::emulated {

using std::isfinite;
using std::isnan;

template <typename Memory>
__forceinline__ Memory& shared_memory() {
  static_assert(sizeof(Memory) <= kMaxSharedBytes, "more shared memory than a block may have");
  return *static_cast<Memory*>(block_memory(sizeof(Memory)));
}

__forceinline__ void __syncthreads(int line = __builtin_LINE()) { meet_block(line); }
__forceinline__ void __syncwarp(int line = __builtin_LINE()) { meet_warp(line, 0xffffffff, 0, 0); }

template <typename Value>
__forceinline__ Value __shfl_xor_sync(unsigned mask, Value value, unsigned gap, int line = __builtin_LINE()) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = meet_warp(line, mask, bits, threadIdx.x ^ gap);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <typename Value>
__forceinline__ Value __ldg(const Value* address) {
  return *address;
}

template <typename Value>
__forceinline__ Value __ldcs(const Value* address) {
  return *address;
}

// PTX's lop3: bit 4 * first + 2 * second + third of the table.
template <unsigned kTable>
__forceinline__ unsigned logic(unsigned first, unsigned second, unsigned third) {
  const auto by_third = [third](unsigned two) {
    return ((two & 2) != 0 ? third : 0) | ((two & 1) != 0 ? ~third : 0);
  };
  const unsigned if_set = (second & by_third(kTable >> 6)) | (~second & by_third(kTable >> 4));
  const unsigned if_clear = (second & by_third(kTable >> 2)) | (~second & by_third(kTable));
  return (first & if_set) | (~first & if_clear);
}

__forceinline__ unsigned min(unsigned left, unsigned right) { return left < right ? left : right; }
__forceinline__ unsigned max(unsigned left, unsigned right) { return left > right ? left : right; }

__forceinline__ unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  const auto chosen = [&](unsigned place) {
    return (bytes >> 8 * (choices >> 4 * place & 7) & 0xff) << 8 * place;
  };
  return chosen(0) | chosen(1) | chosen(2) | chosen(3);
}

__forceinline__ unsigned permute(unsigned low, unsigned high, unsigned choices) {
  return __byte_perm(low, high, choices);
}

template <unsigned kAmount>
__forceinline__ unsigned count_down(unsigned count) {
  return count - kAmount;
}

__forceinline__ float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
__forceinline__ unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
__forceinline__ int __float2int_rn(float value) { return isnan(value) ? 0 : static_cast<int>(rintf(value)); }
__forceinline__ float rsqrtf(float value) { return 1 / sqrtf(value); }

// With the hardware's limit on the divisor.
__forceinline__ float __fdividef(float dividend, float divisor) {
  return fabsf(divisor) > 0x1p126F ? dividend * 0 : dividend / divisor;
}

inline void sincospif(float half_turns, float* sine, float* cosine) {
  *sine = static_cast<float>(std::sin(half_turns * std::numbers::pi));
  *cosine = static_cast<float>(std::cos(half_turns * std::numbers::pi));
}

}  // namespace thermite::kernels::emulated
