#include "format/blocks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "format/codebooks.hpp"

namespace thermite::kernels {
namespace {

using Bytes = const std::uint8_t* __restrict;
using Codes = std::uint8_t* __restrict;

constexpr int kIq1mScalesAt = 48;

template <class T>
T read_at(Bytes bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Item `index` of a list of `bits`-wide items that do not cross bytes.
std::uint8_t item(Bytes list, int bits, int index) {
  return list[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1);
}

// Where a block has its scale. A min_scale follows it.
constexpr std::size_t scale_offset(Type type) {
  return type == Type::q2_k ? 80 : type == Type::q3_k ? 108 : type == Type::q6_k ? 208 : 0;
}

// IQ1_M has a quarter of it at the top of each of four 16-bit words.
Half scale_of(Type type, Bytes in) {
  if (type != Type::iq1_m) return read_at<Half>(in + scale_offset(type));
  unsigned scale = 0;
  for (int i = 0; i < 4; ++i) scale |= in[kIq1mScalesAt + 2 * i + 1] >> 4 << 4 * i;
  return static_cast<Half>(scale);
}

// 16 bytes, whose low halves are the first 16 codes
void unpack_nibbles(Bytes in, Codes codes) {
  for (int i = 0; i < 16; ++i) {
    codes[i] = in[i] & 15;
    codes[16 + i] = in[i] >> 4;
  }
}

// 4 bytes of high bits | nibbles
void unpack_five_bits(Bytes in, Codes codes) {
  unpack_nibbles(in + 4, codes);
  for (int i = 0; i < 4; ++i) {
    const std::uint64_t one_bit_each = in[i] * 0x0101010101010101ULL & 0x8040201008040201ULL;
    const std::uint64_t eight = read_at<std::uint64_t>(codes + 8 * i) |
                                ((one_bit_each + 0x7f7f7f7f7f7f7f7fULL) >> 3 & 0x1010101010101010ULL);
    std::memcpy(codes + 8 * i, &eight, 8);
  }
}

// Bytes that each have two bits of four runs.
std::uint8_t low_pair(Bytes pairs, int run, int i) { return pairs[run / 4 * 32 + i] >> (run % 4 * 2) & 3; }

// 16 bytes of scales and mins | 64 bytes of pairs | scale | min_scale
void unpack_q2_k(Bytes in, Block& block) {
  for (int i = 0; i < 16; ++i) {
    block.scales[i] = in[i] & 15;
    block.mins[i] = in[i] >> 4;
  }
  for (int run = 0; run < 8; ++run) {
    for (int i = 0; i < 32; ++i) block.codes[run * 32 + i] = low_pair(in + 16, run, i);
  }
}

// 32 bytes of high bits | 64 bytes of low pairs | 12 bytes of 6-bit scales | scale
void unpack_q3_k(Bytes in, Block& block) {
  for (int i = 0; i < 16; ++i)
    block.scales[i] = (in[96 + i % 8] >> (i / 8 * 4) & 15) | (in[104 + i % 4] >> (i / 4 * 2) & 3) << 4;
  for (int run = 0; run < 8; ++run) {
    for (int i = 0; i < 32; ++i)
      block.codes[run * 32 + i] = low_pair(in + 32, run, i) | (in[i] >> run & 1) << 2;
  }
}

// scale | min_scale | 12 bytes of 6-bit scales and mins | in Q5_K, 32 bytes of high bits | 128 bytes of
// nibbles
void unpack_with_mins(Bytes in, bool has_high_bits, Block& block) {
  for (int i = 0; i < 4; ++i) {
    block.scales[i] = in[4 + i] & 63;
    block.mins[i] = in[8 + i] & 63;
    block.scales[4 + i] = (in[12 + i] & 15) | in[4 + i] >> 6 << 4;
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
  for (int i = 0; i < 16; ++i) block.scales[i] = in[192 + i] ^ 128;
  for (int run = 0; run < 8; ++run) {
    for (int i = 0; i < 32; ++i)
      block.codes[run * 32 + i] =
          (in[run / 4 * 64 + run % 2 * 32 + i] >> (run % 4 / 2 * 4) & 15) | low_pair(in + 128, run, i) << 4;
  }
}

// scale | 2 bytes of the scales' high pairs | 4 bytes of their nibbles | 8 runs of nibbles
void unpack_iq4_xs(Bytes in, Block& block) {
  for (int run = 0; run < 8; ++run) {
    block.scales[run] = item(in + 4, 4, run) | item(in + 2, 2, run) << 4;
    unpack_nibbles(in + 8 + 16 * run, block.codes + 32 * run);
  }
}

std::uint8_t even_signs(unsigned seven) {
  const unsigned folded = (seven ^ seven >> 4) & 15;
  return seven | (0x6996U >> folded & 1) << 7;
}

// Four times seven signs, and a scale.
void unpack_signs_and_scale(Bytes in, int run, Block& block) {
  const auto word = read_at<std::uint32_t>(in);
  for (int i = 0; i < 4; ++i) block.signs[4 * run + i] = even_signs(word >> 7 * i & 127);
  block.scales[run] = word >> 28;
}

// scale | 64 indices | for each run, signs and a scale
void unpack_iq3_xxs(Bytes in, Block& block) {
  std::copy_n(in + 2, 64, block.indices);
  for (int run = 0; run < 8; ++run) unpack_signs_and_scale(in + 66 + 4 * run, run, block);
}

// scale | for each run, 4 indices, signs and a scale
void unpack_iq2_xxs(Bytes in, Block& block) {
  for (int run = 0; run < 8; ++run) {
    std::copy_n(in + 2 + 8 * run, 4, block.indices + 4 * run);
    unpack_signs_and_scale(in + 6 + 8 * run, run, block);
  }
}

// scale | the indices' low bytes | 8 bytes of their high bits | 32 bytes of signs | 4-bit scales
void unpack_iq3_s(Bytes in, Block& block) {
  for (int i = 0; i < 64; ++i) block.indices[i] = in[2 + i] | item(in + 66, 1, i) << 8;
  std::memcpy(block.signs, in + 74, 32);
  for (int i = 0; i < 8; ++i) block.scales[i] = item(in + 106, 4, i);
}

// scale | the indices' low bytes | 32 bytes of signs | 8 bytes of the indices' high pairs | 4-bit scales
void unpack_iq2_s(Bytes in, Block& block) {
  for (int i = 0; i < 32; ++i) block.indices[i] = in[2 + i] | item(in + 66, 2, i) << 8;
  std::memcpy(block.signs, in + 34, 32);
  for (int i = 0; i < 16; ++i) block.scales[i] = item(in + 74, 4, i);
}

// scale | 32 words of an index and seven signs | 4-bit scales
void unpack_iq2_xs(Bytes in, Block& block) {
  for (int i = 0; i < 32; ++i) {
    const auto word = read_at<std::uint16_t>(in + 2 + 2 * i);
    block.indices[i] = word & 511;
    block.signs[i] = even_signs(word >> 9);
  }
  for (int i = 0; i < 16; ++i) block.scales[i] = item(in + 66, 4, i);
}

// scale | the indices' low bytes | for each run, a word of their high bits, a scale and a sign
void unpack_iq1_s(Bytes in, Block& block) {
  for (int i = 0; i < 32; ++i) {
    const auto word = read_at<std::uint16_t>(in + 34 + i / 4 * 2);
    block.indices[i] = in[2 + i] | (word >> i % 4 * 3 & 7) << 8;
    block.scales[i / 4] = word >> 12 & 7;
    block.signs[i] = word >> 15 != 0 ? 255 : 0;
  }
}

// the indices' low bytes | nibbles of their high bits and a sign | 4 words that begin with four scales
void unpack_iq1_m(Bytes in, Block& block) {
  for (int i = 0; i < 32; ++i) {
    block.indices[i] = in[i] | (item(in + 32, 4, i) & 7) << 8;
    block.signs[i] = item(in + 32, 4, i) >= 8 ? 255 : 0;
  }
  for (int i = 0; i < 16; ++i)
    block.scales[i] = read_at<std::uint16_t>(in + kIq1mScalesAt + i / 4 * 2) >> i % 4 * 3 & 7;
}

void look_up_codes(const Coding& code, std::span<const std::uint16_t> entries, Block& block) {
  for (int index = 0, i = 0; i < 256; ++index) {
    const std::uint16_t entry = entries[block.indices[index]];
    for (int digit = 0; digit < code.entry_size; ++digit, ++i)
      block.codes[i] = digit_of(entry, code.entry_size, digit) | item(block.signs, 1, i) << 3;
  }
}

void expand(const Coding& code, const Block& block, float* out) {
  const float scale = to_float(block.scale) * code.unit;
  const float min_scale = to_float(block.min_scale);
  for (int group = 0; group < code.runs() * code.run_groups(); ++group) {
    const float step =
        code.has_groups() ? scale * static_cast<float>(code.group_scale(block.scales[group])) : scale;
    const float least = !code.has_mins      ? 0.0F
                        : code.has_groups() ? min_scale * static_cast<float>(block.mins[group])
                                            : -min_scale;
    for (int i = group * code.group; i < (group + 1) * code.group; ++i)
      out[i] = step * static_cast<float>(code.level(block.codes[i])) - least;
  }
}

const Coding& coding_of(Type type) {
  static constexpr auto kCodings = [] {
    std::array<Coding, std::size(kTypes)> all;
    std::ranges::transform(kTypes, all.begin(), coding);
    return all;
  }();
  return kCodings[static_cast<std::size_t>(type)];
}

// Adding 1 to an exponent that is all ones carries into the sign's place.
bool are_floats_finite(const Tensor& tensor) {
  const std::uint64_t exponents = tensor.type == Type::f32   ? 0x7f8000007f800000
                                  : tensor.type == Type::f16 ? 0x7c007c007c007c00
                                                             : 0x7f807f807f807f80;
  const std::uint64_t ones = exponents & ~(exponents << 1);
  const std::size_t bytes = tensor.bytes();
  std::uint64_t rest = 0;
  std::memcpy(&rest, tensor.data + bytes / 8 * 8, bytes % 8);
  std::uint64_t sums = (rest & exponents) + ones;
  for (std::size_t at = 0; at + 8 <= bytes; at += 8)
    sums |=
        (read_at<std::uint64_t>(reinterpret_cast<const std::uint8_t*>(tensor.data) + at) & exponents) + ones;
  return (sums & ~exponents) == 0;
}

}  // namespace

const TypeInfo& info(Type type) {
  static constexpr TypeInfo kInfo[] = {
      {"F32", 1, 4, 0},       {"F16", 1, 2, 1},         {"Q8_0", 32, 34, 8},      {"Q4_0", 32, 18, 2},
      {"Q3_K", 256, 110, 11}, {"Q4_K", 256, 144, 12},   {"Q5_K", 256, 176, 13},   {"Q6_K", 256, 210, 14},
      {"Q2_K", 256, 84, 10},  {"Q4_1", 32, 20, 3},      {"Q5_0", 32, 22, 6},      {"Q5_1", 32, 24, 7},
      {"IQ4_NL", 32, 18, 20}, {"IQ4_XS", 256, 136, 23}, {"IQ3_S", 256, 110, 21},  {"IQ3_XXS", 256, 98, 18},
      {"IQ2_S", 256, 82, 22}, {"IQ2_XS", 256, 74, 17},  {"IQ2_XXS", 256, 66, 16}, {"IQ1_M", 256, 56, 29},
      {"IQ1_S", 256, 50, 19}, {"BF16", 1, 2, 30}};
  return kInfo[static_cast<std::size_t>(type)];
}

void unpack(Type type, const std::byte* packed, Block& block) {
  const auto* in = reinterpret_cast<const std::uint8_t*>(packed);
  block.scale = scale_of(type, in);
  if (coding_of(type).has_mins) block.min_scale = read_at<Half>(in + scale_offset(type) + 2);
  switch (type) {
    case Type::q8_0:
      for (int i = 0; i < 32; ++i) block.codes[i] = in[2 + i] ^ 128;
      return;
    case Type::q4_0:
    case Type::iq4_nl:
      return unpack_nibbles(in + 2, block.codes);
    case Type::q4_1:
      return unpack_nibbles(in + 4, block.codes);
    case Type::q5_0:
      return unpack_five_bits(in + 2, block.codes);
    case Type::q5_1:
      return unpack_five_bits(in + 4, block.codes);
    case Type::q2_k:
      return unpack_q2_k(in, block);
    case Type::q3_k:
      return unpack_q3_k(in, block);
    case Type::q4_k:
      return unpack_with_mins(in, false, block);
    case Type::q5_k:
      return unpack_with_mins(in, true, block);
    case Type::q6_k:
      return unpack_q6_k(in, block);
    case Type::iq4_xs:
      return unpack_iq4_xs(in, block);
    case Type::iq3_s:
      return unpack_iq3_s(in, block);
    case Type::iq3_xxs:
      return unpack_iq3_xxs(in, block);
    case Type::iq2_s:
      return unpack_iq2_s(in, block);
    case Type::iq2_xs:
      return unpack_iq2_xs(in, block);
    case Type::iq2_xxs:
      return unpack_iq2_xxs(in, block);
    case Type::iq1_m:
      return unpack_iq1_m(in, block);
    case Type::iq1_s:
      return unpack_iq1_s(in, block);
    default:
      throw Error("floats have no blocks to unpack");
  }
}

void set_scales(Type type, std::byte* packed, Half scale, Half min_scale) {
  if (type == Type::iq1_m) {
    for (int i = 0; i < 4; ++i) {
      std::byte& top = packed[kIq1mScalesAt + 2 * i + 1];
      top = (top & std::byte{15}) | static_cast<std::byte>(scale >> 4 * i << 4);
    }
    return;
  }
  std::memcpy(packed + scale_offset(type), &scale, 2);
  if (coding_of(type).has_mins) std::memcpy(packed + scale_offset(type) + 2, &min_scale, 2);
}

bool is_finite(const Tensor& tensor) {
  if (!is_quantised(tensor.type)) return are_floats_finite(tensor);
  const auto is_number = [](Half half) { return (half & 0x7c00) != 0x7c00; };
  const bool has_mins = coding_of(tensor.type).has_mins;
  const std::size_t step = info(tensor.type).block_bytes;
  const auto* block = reinterpret_cast<const std::uint8_t*>(tensor.data);
  for (const std::uint8_t* end = block + tensor.bytes(); block < end; block += step) {
    if (!is_number(scale_of(tensor.type, block))) return false;
    if (has_mins && !is_number(read_at<Half>(block + scale_offset(tensor.type) + 2))) return false;
  }
  return true;
}

void dequantise(Type type, const std::byte* blocks, std::span<float> out) {
  const TypeInfo& sizes = info(type);
  if (out.size() % sizes.block_weights != 0) throw Error("only whole blocks can be dequantised");
  if (type == Type::f32) {
    std::memcpy(out.data(), blocks, out.size_bytes());
  } else if (!is_quantised(type)) {
    for (std::size_t i = 0; i < out.size(); ++i) {
      const auto half = read_at<Half>(reinterpret_cast<const std::uint8_t*>(blocks) + 2 * i);
      out[i] = type == Type::f16 ? to_float(half) : std::bit_cast<float>(std::uint32_t{half} << 16);
    }
  } else {
    const Coding code = coding_of(type);
    Block block;
    for (std::size_t i = 0; i < out.size() / sizes.block_weights; ++i) {
      unpack(type, blocks + i * sizes.block_bytes, block);
      if (code.has_codebook()) look_up_codes(code, codebook(type), block);
      expand(code, block, &out[i * sizes.block_weights]);
    }
  }
}

}  // namespace thermite::kernels
