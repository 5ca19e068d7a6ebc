#include "format/random_tensor.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "format/blocks.hpp"
#include "format/noise.hpp"

namespace thermite::kernels {
namespace {

// Random blocks whose scales are about `scale`. A min_scale puts the weights' mean near 0.
void fill_blocks(Type type, std::span<std::byte> bytes, float scale, Random& random) {
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    const std::uint64_t bits = random.bits();
    std::memcpy(&bytes[at], &bits, std::min<std::size_t>(8, bytes.size() - at));
  }
  const Coding code = coding(type);
  const float middle = static_cast<float>((1 << code.bits) - 1) / (code.has_groups() ? 2.0F : -2.0F);
  for (std::size_t at = 0; at < bytes.size(); at += info(type).block_bytes) {
    const float sign = code.has_mins || random.bits() % 2 == 0 ? 1 : -1;
    const float own = sign * scale * (1 + random.normal() / 4);
    set_scales(type, &bytes[at], to_half(own), to_half(own * middle));
  }
}

// Of random blocks whose scales are about 1.
float raw_deviation(Type type) {
  std::vector<float> weights(4096);
  std::vector<std::byte> bytes(Tensor{type, 1, weights.size()}.bytes());
  Random random(1);
  fill_blocks(type, bytes, 1, random);
  dequantise(type, bytes.data(), weights);
  const float squares = std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0F);
  return std::sqrt(squares / static_cast<float>(weights.size()));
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
  if (is_quantised(type)) {
    fill_blocks(type, bytes, deviation / raw_deviation(type), random);
    return bytes;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const float value = deviation * random.normal();
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const auto half = static_cast<Half>(type == Type::f16 ? to_half(value) : bits >> 16);
    if (type == Type::f32) std::memcpy(&bytes[4 * i], &bits, 4);
    if (type != Type::f32) std::memcpy(&bytes[2 * i], &half, 2);
  }
  return bytes;
}

}  // namespace thermite::kernels
