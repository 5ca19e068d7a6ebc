#pragma once

// Seeded inputs for checks and benchmarks, the same on every machine.

#include <vector>

#include "thermite/tensor.hpp"

namespace thermite::kernels {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits();
  // Bell-shaped, with a mean of 0 and a deviation of 1.
  float normal();
  std::vector<float> normals(std::size_t count, float deviation = 1, float mean = 0);

 private:
  std::uint64_t state_;
};

// Every code and sub-scale occurs. The weights have a mean near 0, and a deviation near `deviation`.
std::vector<std::byte> random_weights(Type type, std::size_t count, float deviation, Random& random);

}  // namespace thermite::kernels
