#pragma once

// half2, held as floats that are rounded to half after each operation. For a fused multiply-add that is two
// roundings where a GPU makes one, which very rarely changes the last bit.

#include "cuda/emulator/runtime.hpp"
#include "format/half.hpp"

#ifdef __F16C__
#include <immintrin.h>
#endif

namespace thermite::kernels::emulated {

// Only the first two count.
using __half2 = float __attribute__((vector_size(16)));

#ifdef __F16C__

__forceinline__ __half2 as_half2(unsigned bits) {
  return _mm_cvtph_ps(_mm_cvtsi32_si128(static_cast<int>(bits)));
}
__forceinline__ unsigned bits_of(__half2 pair) { return _mm_cvtsi128_si32(_mm_cvtps_ph(pair, 0)); }
__forceinline__ __half2 rounded(__half2 pair) { return _mm_cvtph_ps(_mm_cvtps_ph(pair, 0)); }

#else

inline __half2 as_half2(unsigned bits) { return __half2{to_float(bits & 0xffff), to_float(bits >> 16)}; }
inline unsigned bits_of(__half2 pair) { return to_half(pair[0]) | unsigned{to_half(pair[1])} << 16; }
inline __half2 rounded(__half2 pair) { return as_half2(bits_of(pair)); }

#endif

__forceinline__ __half2 __hadd2(__half2 left, __half2 right) { return rounded(left + right); }
__forceinline__ __half2 __hsub2(__half2 left, __half2 right) { return rounded(left - right); }
__forceinline__ __half2 __hfma2(__half2 left, __half2 right, __half2 sum) {
  return rounded(left * right + sum);
}
__forceinline__ __half2 __floats2half2_rn(float low, float high) { return rounded(__half2{low, high}); }
__forceinline__ __half2 __low2half2(__half2 pair) { return __half2{pair[0], pair[0]}; }
__forceinline__ __half2 __high2half2(__half2 pair) { return __half2{pair[1], pair[1]}; }
__forceinline__ float __low2float(__half2 pair) { return pair[0]; }
__forceinline__ float __high2float(__half2 pair) { return pair[1]; }

}  // namespace thermite::kernels::emulated
