#pragma once

// Looks up a codebook's entries. With AVX-512, a tree of permutations takes a fraction of a gather's time.

#include "cpu/simd/vector.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

// For the indices in the even bytes, and for those in the odd ones.
struct Entries {
  Bits even;
  Bits odd;
};

THERMITE_INLINE Entries join_bytes(Bits low, Bits high) {
  return {select_bits(0x00ff00ff, low, high << 8), select_bits(0x00ff00ff, low >> 8, high)};
}

#if defined(__AVX512VBMI__)

template <int kBits>
THERMITE_INLINE __m512i permute_bytes(const std::uint8_t* table, Bits low, Bits high) {
  const Bits top = (kBits <= 8 ? low : high) << (16 - kBits) % 8;
  const __mmask64 is_upper = _mm512_movepi8_mask(as<__m512i>(top));
  if constexpr (kBits == 7) {
    const __m512i lower =
        _mm512_maskz_permutexvar_epi8(~__mmask64{0}, as<__m512i>(low), load<__m512i>(table));
    return _mm512_mask_permutexvar_epi8(lower, is_upper, as<__m512i>(low), load<__m512i>(table + 64));
  } else {
    return _mm512_mask_blend_epi8(is_upper, permute_bytes<kBits - 1>(table, low, high),
                                  permute_bytes<kBits - 1>(table + (1 << (kBits - 1)), low, high));
  }
}

#elif defined(__AVX512VNNI__)

template <int kBits>
THERMITE_INLINE Bits look_up_words(const std::uint16_t* table, Bits indices) {
  if constexpr (kBits == 6) {
    return as<Bits>(
        _mm512_permutex2var_epi16(load<__m512i>(table), as<__m512i>(indices), load<__m512i>(table + 32)));
  } else if constexpr (kBits <= 10) {
    return as<Bits>(
        _mm512_mask_blend_epi16(_mm512_movepi16_mask(as<__m512i>(indices << (16 - kBits))),
                                as<__m512i>(look_up_words<kBits - 1>(table, indices)),
                                as<__m512i>(look_up_words<kBits - 1>(table + (1 << (kBits - 1)), indices))));
  } else {
    const auto gather = [table](Bits side) {
      return as<Bits>(
          _mm512_mask_i32gather_epi32(__m512i{}, kAll, as<__m512i>(side & ((1 << kBits) - 1)), table, 2));
    };
    return select_bits(0xffff, gather(indices), gather(indices >> 16) << 16);
  }
}

#elif defined(__AVX2__)

template <int kBits>
THERMITE_INLINE Bits look_up_words(const std::uint16_t* table, Bits indices) {
  const auto gather = [table](Bits side) {
    return as<Bits>(_mm256_i32gather_epi32(reinterpret_cast<const int*>(table),
                                           as<__m256i>(side & ((1 << kBits) - 1)), 2));
  };
  return select_bits(0xffff, gather(indices), gather(indices >> 16) << 16);
}

#else

template <int kBits>
[[gnu::noinline]] Bits look_up_words(const std::uint16_t* table, Bits indices) {
  auto words = as<Words>(indices);
  for (size_t i = 0; i < 2 * kLanes; ++i) words[i] = table[words[i] & ((1 << kBits) - 1)];
  return as<Bits>(words);
}

#endif

// An index has one byte of `low` and one of `high`, of which only the first kBits count.
template <int kBits>
THERMITE_INLINE Entries look_up(const Codebook& codebook, Bits low, Bits high) {
#ifdef __AVX512VBMI__
  return join_bytes(as<Bits>(permute_bytes<kBits>(codebook.low_bytes, low, high)),
                    as<Bits>(permute_bytes<kBits>(codebook.high_bytes, low, high)));
#else
  const Entries indices = kBits == 8 ? Entries{low, low >> 8} : join_bytes(low, high);
  return {look_up_words<kBits>(codebook.words, indices.even),
          look_up_words<kBits>(codebook.words, indices.odd)};
#endif
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
