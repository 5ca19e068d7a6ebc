#pragma once

// Types that have no kernels, but that llama.cpp's quantiser mixes into files of the others. Each fits,
// without loss, into a wider one.

#include "thermite/tensor.hpp"

namespace thermite::kernels {

struct Widening {
  std::uint32_t id;  // ggml's.
  Type to;
  std::size_t block_weights;
  std::size_t block_bytes;
  void (*widen)(const std::uint8_t* block, std::byte* zeroed);
};

// Null if there is none.
const Widening* find_widening(std::uint32_t id);

}  // namespace thermite::kernels
