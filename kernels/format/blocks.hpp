#pragma once

// How GGUF packs the quantised types that have kernels. Dequantisation and every repacking start
// here.

#include "format/half.hpp"
#include "thermite/tensor.hpp"

namespace thermite::kernels {

// weight[i] = scale * scales[i / group] * (codes[i] - zero) - min_scale * mins[i / group]
struct Block {
  Half scale = 0;
  Half min_scale = 0;
  std::int8_t scales[16] = {};  // 1 in Q4_0 and Q8_0, -32 to 31 in Q3_K, and 0 to 63 in Q4_K and Q5_K.
  std::uint8_t mins[8] = {};    // 0 to 63.
  std::uint8_t codes[256];      // As many as the block has weights.
};

struct Coding {
  int bits;
  int group;
  int zero;
  bool has_mins;
};

constexpr bool is_quantised(Type type) { return type != Type::f32 && type != Type::f16; }
constexpr bool is_k_quant(Type type) { return type >= Type::q3_k; }

// Of a quantised type.
constexpr Coding coding(Type type) {
  switch (type) {
    case Type::q4_0:
      return {4, 32, 8, false};
    case Type::q3_k:
      return {3, 16, 4, false};
    case Type::q4_k:
      return {4, 32, 0, true};
    case Type::q5_k:
      return {5, 32, 0, true};
    case Type::q6_k:
      return {6, 16, 32, false};
    default:
      return {8, 32, 128, false};
  }
}

// Where a block has its scale. A min_scale follows it.
constexpr std::size_t scale_offset(Type type) {
  return type == Type::q3_k ? 108 : type == Type::q6_k ? 208 : 0;
}

// Whether no weight is infinite or NaN.
bool is_finite(const Tensor& tensor);

void unpack(Type type, const std::byte* packed, Block& block);

}  // namespace thermite::kernels
