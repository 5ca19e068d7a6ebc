#include "format/widening.hpp"

#include <algorithm>
#include <cstring>

#include "format/half.hpp"

namespace thermite::kernels {
namespace {

using Bytes = const std::uint8_t*;

// Of 16 bytes, whose low halves are the first 16.
int nibble(Bytes nibbles, int index) { return nibbles[index % 16] >> (index / 16 * 4) & 15; }
// 4 bytes of high bits | 16 bytes of nibbles
int five_bits(Bytes codes, int index) {
  return nibble(codes + 4, index) | (codes[index / 8] >> index % 8 & 1) << 4;
}

int q5_0_code(Bytes codes, int index) { return five_bits(codes, index) - 16; }

int iq4_nl_code(Bytes codes, int index) {
  constexpr int kLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
  return kLevels[nibble(codes, index)];
}

// scale | codes
template <int (*kCode)(Bytes, int)>
void to_q8_0(Bytes in, std::byte* out) {
  std::memcpy(out, in, 2);
  for (int i = 0; i < 32; ++i) out[2 + i] = static_cast<std::byte>(kCode(in + 2, i));
}

// scale | least | codes
template <int (*kCode)(Bytes, int)>
void to_floats(Bytes in, std::byte* out) {
  Half halves[2];
  std::memcpy(halves, in, sizeof halves);
  const float scale = to_float(halves[0]);
  const float least = to_float(halves[1]);
  float values[32];
  for (int i = 0; i < 32; ++i) values[i] = static_cast<float>(kCode(in + 4, i)) * scale + least;
  std::memcpy(out, values, sizeof values);
}

constexpr Widening kWidenings[] = {
    {3, Type::f32, 32, 20, to_floats<nibble>},  // Q4_1
    {6, Type::q8_0, 32, 22, to_q8_0<q5_0_code>},
    {7, Type::f32, 32, 24, to_floats<five_bits>},  // Q5_1
    {20, Type::q8_0, 32, 18, to_q8_0<iq4_nl_code>},
    {30, Type::f32, 1, 2, [](Bytes bf16, std::byte* out) { std::memcpy(out + 2, bf16, 2); }}};

}  // namespace

const Widening* find_widening(std::uint32_t id) {
  const Widening* found = std::ranges::find(kWidenings, id, &Widening::id);
  return found == std::end(kWidenings) ? nullptr : found;
}

}  // namespace thermite::kernels
