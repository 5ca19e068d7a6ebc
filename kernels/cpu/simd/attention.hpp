#pragma once

// Several queries share each pass over a head's cache.

#include "cpu/simd/maths.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

inline constexpr size_t kKeyBlock = 2 * kLanes;

// Stores only finite numbers: a stale entry is later multiplied by zero. Returns their scale.
inline float compress(CacheType type, const float* in, size_t count, void* out) {
  const float largest = smaller(largest_magnitude(in, count), 1e30F);
  for (size_t i = 0; i < count; i += kLanes) {
    const auto values = load<Floats>(in + i);
    if (type == CacheType::f16)
      store(static_cast<Half*>(out) + i, to_halves(smaller(larger(values, splat(-65504)), splat(65504))));
    else
      store(static_cast<std::int8_t*>(out) + i,
            __builtin_convertvector(round_to_ints(values * factor_for(largest, 127)), LaneBytes));
  }
  return largest / 127;
}

template <class Element>
void remember_as(const HeadCache& cache, size_t position, const float* key, const float* value) {
  const size_t size = cache.head_size;
  Element compressed[kMaxHeadSize];
  const float key_scale = compress(cache.type, key, size, compressed);
  Element* keys =
      reinterpret_cast<Element*>(cache.keys) + position / kKeyBlock * kKeyBlock * size + position % kKeyBlock;
  for (size_t i = 0; i < size; ++i) keys[i * kKeyBlock] = compressed[i];
  const float value_scale =
      compress(cache.type, value, size, reinterpret_cast<Element*>(cache.values) + position * size);
  if (cache.type == CacheType::q8) {
    cache.key_scales[position] = key_scale;
    cache.value_scales[position] = value_scale;
  }
}

inline void remember(const HeadCache& cache, size_t position, const float* key, const float* value) {
  (cache.type == CacheType::f16 ? remember_as<Half> : remember_as<std::int8_t>)(cache, position, key, value);
}

THERMITE_INLINE Floats expand(const Half* from) { return load_halves(from); }
THERMITE_INLINE Floats expand(const std::int8_t* from) { return to_floats(load_bytes(from)); }

// out[row][vector] = the sum over i < count of factors[row][i] * (that vector of the cache at i * stride).
template <size_t kRows, size_t kVectors, class Element>
THERMITE_INLINE void weigh(const Element* cache, size_t stride, size_t count, const float* const* factors,
                           float* const* out, size_t at) {
  Floats sums[kRows][kVectors] = {};
  for (size_t i = 0; i < count; ++i, cache += stride) {
    THERMITE_UNROLL
    for (size_t vector = 0; vector < kVectors; ++vector) {
      const Floats stored = expand(cache + vector * kLanes);
      THERMITE_UNROLL
      for (size_t row = 0; row < kRows; ++row)
        sums[row][vector] = fma(stored, splat(factors[row][i]), sums[row][vector]);
    }
  }
  THERMITE_UNROLL
  for (size_t i = 0; i < kRows * kVectors; ++i)
    store(out[i / kVectors] + at + i % kVectors * kLanes, sums[i / kVectors][i % kVectors]);
}

// Turns scores into weights, which are zero from `positions` to `room`, and returns their sum.
inline float soften(const HeadCache& cache, float* scores, size_t positions, size_t room) {
  const float scale = 1 / __builtin_sqrtf(static_cast<float>(cache.head_size));
  const bool is_scaled = cache.type == CacheType::q8;
  for (size_t i = 0; is_scaled && i < positions; ++i) scores[i] *= cache.key_scales[i];
  for (size_t i = positions; i < room; ++i) scores[i] = -__builtin_inff();
  Floats most = splat(-__builtin_inff());
  for (size_t i = 0; i < room; i += kLanes) most = larger(load<Floats>(scores + i), most);
  const float largest = largest_of(most);
  Floats sum{};
  for (size_t i = 0; i < room; i += kLanes) {
    const Floats weights = exponential((load<Floats>(scores + i) - largest) * scale);
    sum += weights;
    store(scores + i, is_scaled ? weights * load<Floats>(cache.value_scales + i) : weights);
  }
  return sum_of(sum);
}

template <class Element, size_t kRows>
void attend_with(const HeadCache& cache, const Query* queries, size_t count, float* scratch) {
  if constexpr (kRows > 1) {
    if (count < kRows) return attend_with<Element, kRows - 1>(cache, queries, count, scratch);
  }
  const size_t size = cache.head_size;
  const size_t positions = queries[kRows - 1].positions;
  const size_t room = (positions + kKeyBlock - 1) / kKeyBlock * kKeyBlock;
  const float* in[kRows];
  float* scores[kRows];
  float* out[kRows];
  for (size_t row = 0; row < kRows; ++row) {
    in[row] = queries[row].in;
    scores[row] = scratch + row * room;
    out[row] = queries[row].out;
  }
  const auto* keys = reinterpret_cast<const Element*>(cache.keys);
  for (size_t at = 0; at < room; at += kKeyBlock)
    weigh<kRows, 2>(keys + at * size, kKeyBlock, size, in, scores, at);

  float totals[kRows];
  for (size_t row = 0; row < kRows; ++row)
    totals[row] = soften(cache, scores[row], queries[row].positions, room);

  constexpr size_t kMostVectors = kLanes == 16 ? 4 : 2;
  const auto* values = reinterpret_cast<const Element*>(cache.values);
  size_t at = 0;
  for (; at + kMostVectors * kLanes <= size; at += kMostVectors * kLanes)
    weigh<kRows, kMostVectors>(values + at, size, positions, scores, out, at);
  for (; at < size; at += kLanes) weigh<kRows, 1>(values + at, size, positions, scores, out, at);

  for (size_t row = 0; row < kRows; ++row) {
    for (size_t i = 0; i < size; i += kLanes) {
      const Floats mean = load<Floats>(out[row] + i) * (1 / totals[row]);
      store(out[row] + i,
            queries[row].gates == nullptr ? mean : mean * sigmoid(load<Floats>(queries[row].gates + i)));
    }
  }
}

inline void attend(const HeadCache& cache, const Query* queries, size_t count, float* scores) {
  if (cache.type == CacheType::f16) return attend_with<Half, kQueriesAtOnce>(cache, queries, count, scores);
  attend_with<std::int8_t, kQueriesAtOnce>(cache, queries, count, scores);
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
