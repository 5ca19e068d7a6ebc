#pragma once

#include "cpu/simd/vector.hpp"

namespace thermite::kernels::cpu::THERMITE_ISA {

// The first `count` lanes, or all. The others are zero.
THERMITE_INLINE Floats load_some(const float* from, size_t count) {
  if (count >= kLanes) return load<Floats>(from);
  Floats values{};
  for (size_t i = 0; i < count; ++i) values[i] = from[i];
  return values;
}

THERMITE_INLINE void store_some(float* to, Floats values, size_t count) {
  if (count >= kLanes) return store(to, values);
  for (size_t i = 0; i < count; ++i) to[i] = values[i];
}

// Combines the lanes in a tree.
template <class Combine>
THERMITE_INLINE float fold(Floats values, Combine combine) {
  using Four [[gnu::vector_size(16)]] = float;
  Four parts[kLanes / 4];
  store(parts, values);
  for (size_t half = kLanes / 8; half > 0; half /= 2) {
    for (size_t i = 0; i < half; ++i) parts[i] = combine(parts[i], parts[half + i]);
  }
  return combine(combine(parts[0][0], parts[0][2]), combine(parts[0][1], parts[0][3]));
}

THERMITE_INLINE float sum_of(Floats values) {
  return fold(values, [](auto a, auto b) { return a + b; });
}

THERMITE_INLINE float largest_of(Floats values) {
  return fold(values, [](auto a, auto b) { return larger(a, b); });
}

// Infinite if a value is NaN, so that a scale made from it passes the fault on.
THERMITE_INLINE float largest_magnitude(const float* values, size_t count) {
  Ints most{};
  for (size_t i = 0; i < count; i += kLanes)
    most = larger(as<Ints>(magnitude(load<Floats>(values + i))), most);
  return largest_of(as<Floats>(smaller(most, Ints{} + 0x7f800000)));
}

// What takes values up to `largest` to at most `limit`, without overflowing for tiny ones.
THERMITE_INLINE float factor_for(float largest, float limit) {
  return largest > 1e-33F ? limit / largest : 0;
}

THERMITE_INLINE float sum_of_squares(const float* values, size_t count) {
  Floats sum{};
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats some = load_some(values + i, count - i);
    sum = fma(some, some, sum);
  }
  return sum_of(sum);
}

// Within 2e-7, and exactly 0 below -87.
THERMITE_INLINE Floats exponential(Floats x) {
  const Floats within = smaller(splat(88), larger(splat(-87), x));
  const Ints twos = round_to_ints(within * 1.44269504F);
  const Floats rest =
      fma(to_floats(twos), splat(2.12194440e-4F), fma(to_floats(twos), splat(-0.693359375F), within));
  constexpr float kTaylor[] = {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
  Floats series = splat(1.0F / 720);
  for (const float term : kTaylor) series = fma(series, rest, splat(term));
  return x < -87 ? Floats{} : series * as<Floats>(as<Bits>(twos + 127) << 23);
}

THERMITE_INLINE Floats sigmoid(Floats x) { return 1 / (1 + exponential(-x)); }
THERMITE_INLINE Floats silu(Floats x) { return x / (1 + exponential(-x)); }

inline void normalise(const float* in, size_t width, const Norm& norm, float* out) {
  if (norm.weight == nullptr) {
    __builtin_memmove(out, in, width * sizeof(float));
    return;
  }
  const float factor =
      1 / __builtin_sqrtf(sum_of_squares(in, width) / static_cast<float>(width) + norm.epsilon);
  for (size_t i = 0; i < width; i += kLanes)
    store_some(out + i, load_some(in + i, width - i) * factor * load_some(norm.weight + i, width - i),
               width - i);
}

}  // namespace thermite::kernels::cpu::THERMITE_ISA
