#pragma once

// All that differs between instruction sets, but for codebook.hpp.
//
// The files in this folder are compiled with instructions that the machine may lack. The linker keeps one
// copy of an inline function, perhaps theirs, so they call none from outside this namespace, not even
// std::min.

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "cpu/loops.hpp"

#define THERMITE_INLINE [[gnu::always_inline]] inline
#define THERMITE_UNROLL _Pragma("GCC unroll 16")
#define THERMITE_KEEP_LOOP _Pragma("GCC unroll 1")

namespace thermite::kernels::cpu::THERMITE_ISA {

#if defined(__AVX512VNNI__)
inline constexpr size_t kLanes = 16;
inline constexpr size_t kGemmColumns = 12;
#elif defined(__AVX2__)
inline constexpr size_t kLanes = 8;
inline constexpr size_t kGemmColumns = 5;
#else
inline constexpr size_t kLanes = 4;
inline constexpr size_t kGemmColumns = 4;
#endif
inline constexpr size_t kGemmStep = kGemmColumns % 4 == 0 ? 4 : kGemmColumns;  // For the last few columns.
inline constexpr size_t kPanelRows = 2 * kLanes;
inline constexpr size_t kVectorBytes = 4 * kLanes;

using Floats [[gnu::vector_size(kVectorBytes)]] = float;
using Ints [[gnu::vector_size(kVectorBytes)]] = std::int32_t;
using Bits [[gnu::vector_size(kVectorBytes)]] = std::uint32_t;
using Shorts [[gnu::vector_size(kVectorBytes)]] = std::int16_t;
using Words [[gnu::vector_size(kVectorBytes)]] = std::uint16_t;
using Bytes [[gnu::vector_size(kVectorBytes)]] = std::uint8_t;
using LaneHalves [[gnu::vector_size(2 * kLanes)]] = std::uint16_t;
using LaneBytes [[gnu::vector_size(kLanes)]] = std::int8_t;

template <class To, class From>
THERMITE_INLINE To as(From from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
THERMITE_INLINE T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
THERMITE_INLINE void store(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class T>
THERMITE_INLINE T smaller(T a, T b) {
  return a < b ? a : b;
}

// `b`, if either is NaN.
template <class T>
THERMITE_INLINE T larger(T a, T b) {
  return a > b ? a : b;
}

THERMITE_INLINE Floats splat(float value) { return value - Floats{}; }
THERMITE_INLINE Ints splat_word(const void* from) { return load<std::int32_t>(from) - Ints{}; }
THERMITE_INLINE Floats to_floats(Ints values) { return __builtin_convertvector(values, Floats); }
THERMITE_INLINE Floats magnitude(Floats values) { return as<Floats>(as<Ints>(values) & 0x7fffffff); }

THERMITE_INLINE Bits select_bits(std::uint32_t mask, Bits inside, Bits outside) {
  return (inside & mask) | (outside & ~mask);
}

// How far ahead each plane is fetched. It goes to the second cache, which can wait for more lines at once.
inline constexpr size_t kFetchedBytes = 1024;
THERMITE_INLINE void fetch_ahead(const std::byte* from) { __builtin_prefetch(from + kFetchedBytes, 0, 2); }

// To the nearest, below 2^22.
THERMITE_INLINE Ints round_to_ints(Floats values) { return as<Ints>(values + 0x1.8p23F) - 0x4b400000; }

#if defined(__AVX512VNNI__)

// The masked forms, because the plain ones make GCC 12 warn of its own headers.
inline constexpr __mmask16 kAll = 0xffff;
THERMITE_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
THERMITE_INLINE Floats load_halves(const void* from) {
  return _mm512_maskz_cvtph_ps(kAll, load<__m256i>(from));
}
THERMITE_INLINE LaneHalves to_halves(Floats values) {
  return as<LaneHalves>(_mm512_maskz_cvtps_ph(kAll, values, 0));
}
THERMITE_INLINE Ints load_bytes(const void* from) {
  return as<Ints>(_mm512_maskz_cvtepi8_epi32(kAll, load<__m128i>(from)));
}
THERMITE_INLINE Shorts multiply_fractions(Shorts a, Shorts b) {
  return as<Shorts>(_mm512_mulhrs_epi16(as<__m512i>(a), as<__m512i>(b)));
}
THERMITE_INLINE Bits load_words(const void* from) {
  return as<Bits>(_mm512_maskz_cvtepu16_epi32(kAll, load<__m256i>(from)));
}
THERMITE_INLINE Bits load_unsigned_bytes(const void* from) {
  return as<Bits>(_mm512_maskz_cvtepu8_epi32(kAll, load<__m128i>(from)));
}
// `table` has sixteen bytes, repeated to fill a vector.
THERMITE_INLINE Bits look_up_bytes(const std::uint8_t* table, Bits indices) {
  return as<Bits>(_mm512_shuffle_epi8(load<__m512i>(table), as<__m512i>(indices)));
}
// In assembly, because GCC 12 copies the sum to another register and back around each intrinsic.
THERMITE_INLINE Ints dot_pairs(Ints sum, Ints a, Ints b) {
  asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}

// Sums codes times 128 * high + low, for at most kQuads quads.
template <int kBits, int kQuads>
struct QuadSum {
  THERMITE_INLINE explicit QuadSum(Ints start) : low_(start) {}
  THERMITE_INLINE void add(Bits codes, const std::int8_t* high, const std::int8_t* low) {
    add_to(high_, codes, high);
    add_to(low_, codes, low);
  }
  THERMITE_INLINE Ints total() const { return as<Ints>(as<Bits>(high_) << 7) + low_; }

 private:
  THERMITE_INLINE static void add_to(Ints& sum, Bits codes, const std::int8_t* quad) {
    asm("vpdpbusd %2%{1to16%}, %1, %0"
        : "+v"(sum)
        : "v"(codes), "m"(*reinterpret_cast<const std::int8_t(*)[4]>(quad)));
  }

  Ints high_{};
  Ints low_;
};

#else
#ifdef __AVX2__

THERMITE_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
THERMITE_INLINE Floats load_halves(const void* from) { return _mm256_cvtph_ps(load<__m128i>(from)); }
THERMITE_INLINE LaneHalves to_halves(Floats values) { return as<LaneHalves>(_mm256_cvtps_ph(values, 0)); }
THERMITE_INLINE Ints load_bytes(const void* from) {
  return as<Ints>(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}
THERMITE_INLINE Shorts multiply_fractions(Shorts a, Shorts b) {
  return as<Shorts>(_mm256_mulhrs_epi16(as<__m256i>(a), as<__m256i>(b)));
}
THERMITE_INLINE Bits load_words(const void* from) {
  return as<Bits>(_mm256_cvtepu16_epi32(load<__m128i>(from)));
}
THERMITE_INLINE Bits load_unsigned_bytes(const void* from) {
  return as<Bits>(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}
THERMITE_INLINE Bits look_up_bytes(const std::uint8_t* table, Bits indices) {
  return as<Bits>(_mm256_shuffle_epi8(load<__m256i>(table), as<__m256i>(indices)));
}
THERMITE_INLINE Ints dot_pairs(Ints sum, Ints a, Ints b) {
  sum += as<Ints>(_mm256_madd_epi16(as<__m256i>(a), as<__m256i>(b)));
  asm("" : "+x"(sum));  // Or GCC regroups the additions, and runs out of registers.
  return sum;
}
THERMITE_INLINE Shorts dot_byte_pairs(Shorts sum, Bits codes, Ints signed_bytes) {
  sum += as<Shorts>(_mm256_maddubs_epi16(as<__m256i>(codes), as<__m256i>(signed_bytes)));
  asm("" : "+x"(sum));
  return sum;
}

#else

THERMITE_INLINE Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }
THERMITE_INLINE Floats load_halves(const void* from) {
  const Bits halves = __builtin_convertvector(load<LaneHalves>(from), Bits);
  const Bits rest = halves & 0x7fff;
  const Bits size = rest < 0x400
                        ? as<Bits>(to_floats(as<Ints>(rest)) * 0x1p-24F)
                        : (rest << 13) + (rest < 0x7c00 ? Bits{} + (112U << 23) : Bits{} + (224U << 23));
  return as<Floats>(size | (halves & 0x8000) << 16);
}
THERMITE_INLINE LaneHalves to_halves(Floats values) {
  return LaneHalves{to_half(values[0]), to_half(values[1]), to_half(values[2]), to_half(values[3])};
}
THERMITE_INLINE Ints load_bytes(const void* from) {
  return __builtin_convertvector(load<LaneBytes>(from), Ints);
}
THERMITE_INLINE Shorts multiply_fractions(Shorts a, Shorts b) {
  for (size_t i = 0; i < 2 * kLanes; ++i) a[i] = static_cast<std::int16_t>((a[i] * b[i] + 0x4000) >> 15);
  return a;
}
THERMITE_INLINE Bits load_words(const void* from) {
  return __builtin_convertvector(load<LaneHalves>(from), Bits);
}
THERMITE_INLINE Bits load_unsigned_bytes(const void* from) { return as<Bits>(load_bytes(from)) & 255; }
[[gnu::noinline]] inline Bits look_up_bytes(const std::uint8_t* table, Bits indices) {
  auto bytes = as<Bytes>(indices);
  for (size_t i = 0; i < kVectorBytes; ++i) bytes[i] = table[bytes[i]];
  return as<Bits>(bytes);
}
THERMITE_INLINE Ints dot_pairs(Ints sum, Ints a, Ints b) {
  return sum + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
}
THERMITE_INLINE Shorts dot_byte_pairs(Shorts sum, Bits codes, Ints signed_bytes) {
  const auto bytes = as<Shorts>(signed_bytes);
  return sum + as<Shorts>(as<Words>(codes) & 255) * (bytes << 8 >> 8) +
         as<Shorts>(as<Words>(codes) >> 8) * (bytes >> 8);
}

#endif

// Sums codes times 128 * high + low, for at most kQuads quads. They stay in 16 bits if they cannot overflow
// there.
template <int kBits, int kQuads>
struct QuadSum {
  THERMITE_INLINE explicit QuadSum(Ints start) : total_(start) {}
  THERMITE_INLINE void add(Bits codes, const std::int8_t* high, const std::int8_t* low) {
    high_ = dot_byte_pairs(high_, codes, splat_word(high));
    low_ = dot_byte_pairs(low_, codes, splat_word(low));
    if constexpr (!kFits) *this = QuadSum(widened());
  }
  THERMITE_INLINE Ints total() const { return kFits ? widened() : total_; }

 private:
  static constexpr bool kFits = ((1 << kBits) - 1) * 64 * 2 * kQuads < 32768;
  THERMITE_INLINE Ints widened() const {
    return dot_pairs(dot_pairs(total_, as<Ints>(high_), Ints{} + 0x00800080), as<Ints>(low_),
                     Ints{} + 0x00010001);
  }

  Shorts high_{};
  Shorts low_{};
  Ints total_;
};

#endif

}  // namespace thermite::kernels::cpu::THERMITE_ISA
