#include "format/random_tensor.hpp"

#include <algorithm>
#include <cstring>

#include "format/blocks.hpp"
#include "format/noise.hpp"

namespace thermite::kernels {
namespace {

// Of a block of random bytes, if its scale is 1.
float raw_deviation(Type type) {
  switch (type) {
    case Type::q4_0:
      return 4.6F;
    case Type::q8_0:
      return 74;
    case Type::q3_k:
      return 43;
    case Type::q4_k:
      return 260;
    case Type::q5_k:
      return 530;
    default:
      return 1370;
  }
}

void put_half(std::byte* to, float value) {
  const Half half = to_half(value);
  std::memcpy(to, &half, sizeof half);
}

}  // namespace

std::uint64_t Random::bits() { return scramble(state_ += 0x9e3779b97f4a7c15ULL); }

float Random::normal() {
  const std::uint64_t four = bits();
  const auto sum = (four & 0xffff) + (four >> 16 & 0xffff) + (four >> 32 & 0xffff) + (four >> 48);
  return (static_cast<float>(sum) - 131070.0F) / 37837.0F;
}

std::vector<float> Random::normals(std::size_t count, float deviation, float mean) {
  std::vector<float> values(count);
  for (float& value : values) value = mean + deviation * normal();
  return values;
}

std::vector<std::byte> random_weights(Type type, std::size_t count, float deviation, Random& random) {
  const TypeInfo& sizes = info(type);
  std::vector<std::byte> bytes(count / sizes.block_weights * sizes.block_bytes);
  if (type == Type::f32) {
    std::memcpy(bytes.data(), random.normals(count, deviation).data(), bytes.size());
    return bytes;
  }
  if (type == Type::f16) {
    for (std::size_t i = 0; i < count; ++i) put_half(&bytes[2 * i], deviation * random.normal());
    return bytes;
  }
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    const std::uint64_t bits = random.bits();
    std::memcpy(&bytes[at], &bits, std::min<std::size_t>(8, bytes.size() - at));
  }
  const Coding code = coding(type);
  for (std::size_t at = 0; at < bytes.size(); at += sizes.block_bytes) {
    const float sign = code.has_mins || random.bits() % 2 == 0 ? 1 : -1;
    const float scale = sign * deviation / raw_deviation(type) * (1 + random.normal() / 4);
    put_half(&bytes[at + scale_offset(type)], scale);
    if (code.has_mins) put_half(&bytes[at + 2], scale * static_cast<float>((1 << code.bits) - 1) / 2);
  }
  return bytes;
}

}  // namespace thermite::kernels
