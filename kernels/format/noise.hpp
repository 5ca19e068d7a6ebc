#pragma once

// Sampling takes the largest of logit / temperature - log(-log(uniform_draw)), the Gumbel trick. Each draw is
// a hash, so that every device picks the same token, in whatever batch.

#include <cstdint>

#ifdef __CUDACC__
#define THERMITE_ANY_DEVICE __host__ __device__
#else
#define THERMITE_ANY_DEVICE
#endif

namespace thermite::kernels {

// SplitMix64's finaliser.
THERMITE_ANY_DEVICE inline std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31);
}

// Strictly between 0 and 1.
THERMITE_ANY_DEVICE inline float uniform_draw(std::uint64_t seed, std::uint32_t position,
                                              std::uint32_t token) {
  const std::uint64_t bits = scramble(scramble(seed + 1) + (std::uint64_t{position} << 32 | token));
  return (static_cast<float>(static_cast<std::uint32_t>(bits >> 41)) + 0.5F) / 8388608.0F;
}

}  // namespace thermite::kernels
