#include "format/blocks.hpp"

#include <cstring>

namespace thermite::kernels {
namespace {

using Bytes = const std::uint8_t* __restrict;

Half half_at(Bytes bytes) { return static_cast<Half>(bytes[0] | bytes[1] << 8); }

// scale | 16 bytes, whose low halves are the first 16 codes
void unpack_q4_0(Bytes in, Block& block) {
  block.scale = half_at(in);
  block.scales[0] = 1;
  for (int i = 0; i < 16; ++i) {
    block.codes[i] = in[2 + i] & 15;
    block.codes[16 + i] = in[2 + i] >> 4;
  }
}

// scale | 32 signed bytes
void unpack_q8_0(Bytes in, Block& block) {
  block.scale = half_at(in);
  block.scales[0] = 1;
  for (int i = 0; i < 32; ++i) block.codes[i] = in[2 + i] ^ 128;
}

// 32 bytes of high bits | 64 bytes of low pairs | 12 bytes of 6-bit scales | scale
void unpack_q3_k(Bytes in, Block& block) {
  block.scale = half_at(in + scale_offset(Type::q3_k));
  for (int i = 0; i < 16; ++i) {
    const int low = in[96 + i % 8] >> (i / 8 * 4) & 15;
    const int high = in[104 + i % 4] >> (i / 4 * 2) & 3;
    block.scales[i] = static_cast<std::int8_t>((low | high << 4) - 32);
  }
  for (int run = 0; run < 8; ++run) {
    for (int i = 0; i < 32; ++i)
      block.codes[run * 32 + i] = (in[32 + run / 4 * 32 + i] >> (run % 4 * 2) & 3) | (in[i] >> run & 1) << 2;
  }
}

// scale | min_scale | 12 bytes of 6-bit scales and mins | in Q5_K, 32 bytes of high bits | 128 bytes of
// nibbles
void unpack_with_mins(Bytes in, bool has_high_bits, Block& block) {
  block.scale = half_at(in);
  block.min_scale = half_at(in + 2);
  for (int i = 0; i < 4; ++i) {
    block.scales[i] = static_cast<std::int8_t>(in[4 + i] & 63);
    block.mins[i] = in[8 + i] & 63;
    block.scales[4 + i] = static_cast<std::int8_t>((in[12 + i] & 15) | in[4 + i] >> 6 << 4);
    block.mins[4 + i] = in[12 + i] >> 4 | in[8 + i] >> 6 << 4;
  }
  const int nibbles = has_high_bits ? 48 : 16;
  const int high_mask = has_high_bits ? 1 : 0;
  for (int run = 0; run < 8; ++run) {
    for (int i = 0; i < 32; ++i)
      block.codes[run * 32 + i] =
          (in[nibbles + run / 2 * 32 + i] >> (run % 2 * 4) & 15) | (in[16 + i] >> run & high_mask) << 4;
  }
}

// 128 bytes of nibbles | 64 bytes of high pairs | 16 signed scales | scale
void unpack_q6_k(Bytes in, Block& block) {
  block.scale = half_at(in + scale_offset(Type::q6_k));
  std::memcpy(block.scales, in + 192, 16);
  for (int run = 0; run < 8; ++run) {
    const int half = run / 4;
    for (int i = 0; i < 32; ++i)
      block.codes[run * 32 + i] = (in[half * 64 + run % 2 * 32 + i] >> (run % 4 / 2 * 4) & 15) |
                                  (in[128 + half * 32 + i] >> (run % 4 * 2) & 3) << 4;
  }
}

void expand(const Block& block, Type type, float* out) {
  const Coding code = coding(type);
  const float scale = to_float(block.scale);
  const float min_scale = code.has_mins ? to_float(block.min_scale) : 0.0F;
  const int groups = static_cast<int>(info(type).block_weights) / code.group;
  for (int group = 0; group < groups; ++group) {
    const float step = scale * static_cast<float>(block.scales[group]);
    const float least = code.has_mins ? min_scale * static_cast<float>(block.mins[group]) : 0.0F;
    for (int i = group * code.group; i < (group + 1) * code.group; ++i)
      out[i] = step * static_cast<float>(block.codes[i] - code.zero) - least;
  }
}

}  // namespace

const TypeInfo& info(Type type) {
  static constexpr TypeInfo kInfo[] = {{"F32", 1, 4},      {"F16", 1, 2},      {"Q8_0", 32, 34},
                                       {"Q4_0", 32, 18},   {"Q3_K", 256, 110}, {"Q4_K", 256, 144},
                                       {"Q5_K", 256, 176}, {"Q6_K", 256, 210}};
  return kInfo[static_cast<std::size_t>(type)];
}

void unpack(Type type, const std::byte* packed, Block& block) {
  const auto* in = reinterpret_cast<const std::uint8_t*>(packed);
  switch (type) {
    case Type::q4_0:
      return unpack_q4_0(in, block);
    case Type::q8_0:
      return unpack_q8_0(in, block);
    case Type::q3_k:
      return unpack_q3_k(in, block);
    case Type::q4_k:
      return unpack_with_mins(in, false, block);
    case Type::q5_k:
      return unpack_with_mins(in, true, block);
    case Type::q6_k:
      return unpack_q6_k(in, block);
    default:
      throw Error("floats have no blocks to unpack");
  }
}

bool is_finite(const Tensor& tensor) {
  const std::size_t step = info(tensor.type).block_bytes;
  const unsigned exponent = tensor.type == Type::f32 ? 0x7f80 : 0x7c00;
  const auto* first = reinterpret_cast<const std::uint8_t*>(tensor.data) +
                      (tensor.type == Type::f32 ? 2 : scale_offset(tensor.type));
  const std::size_t second = coding(tensor.type).has_mins ? 2 : 0;
  const std::size_t bytes = tensor.bytes();
  for (std::size_t at = 0; at < bytes; at += step) {
    if ((half_at(first + at) & exponent) == exponent || (half_at(first + at + second) & exponent) == exponent)
      return false;
  }
  return true;
}

void dequantise(Type type, const std::byte* blocks, std::span<float> out) {
  const TypeInfo& sizes = info(type);
  if (out.size() % sizes.block_weights != 0) throw Error("only whole blocks can be dequantised");
  if (type == Type::f32) {
    std::memcpy(out.data(), blocks, out.size_bytes());
  } else if (type == Type::f16) {
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = to_float(half_at(reinterpret_cast<const std::uint8_t*>(blocks) + 2 * i));
  } else {
    Block block;
    for (std::size_t i = 0; i < out.size() / sizes.block_weights; ++i) {
      unpack(type, blocks + i * sizes.block_bytes, block);
      expand(block, type, &out[i * sizes.block_weights]);
    }
  }
}

}  // namespace thermite::kernels
