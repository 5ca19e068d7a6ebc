#pragma once

// The vectors that the indices of the IQ1, IQ2 and IQ3 types stand for. They are part of those formats.

#include "thermite/tensor.hpp"

namespace thermite::kernels {

// An entry has a digit for each of its weights, the first one lowest: four of 4 bits, or eight of 2. Empty
// for a type without a codebook.
std::span<const std::uint16_t> codebook(Type type);

// Weight `index` of an entry that has `size` weights.
constexpr unsigned digit_of(std::uint16_t entry, int size, int index) {
  return entry >> (16 / size * index) & ((1U << 16 / size) - 1);
}

}  // namespace thermite::kernels
