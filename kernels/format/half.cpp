#include "format/half.hpp"

#include <bit>

namespace thermite::kernels {

float to_float(Half half) {
  const std::uint32_t sign = std::uint32_t{half & 0x8000U} << 16;
  const std::uint32_t rest = half & 0x7fffU;
  if (rest >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000U | rest << 13);
  const float size =
      rest < 0x400 ? static_cast<float>(rest) * 0x1p-24F : std::bit_cast<float>((rest << 13) + (112U << 23));
  return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(size));
}

Half to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = bits >> 16 & 0x8000U;
  const std::uint32_t rest = bits & 0x7fffffffU;
  if (rest > 0x7f800000U) return static_cast<Half>(sign | 0x7e00U);
  if (rest >= 0x47800000U) return static_cast<Half>(sign | 0x7c00U);
  // Beside 0.5, a float's last bit is a subnormal half's, so the addition does the rounding.
  if (rest < 0x38800000U)
    return static_cast<Half>(sign |
                             (std::bit_cast<std::uint32_t>(std::bit_cast<float>(rest) + 0.5F) & 0xffffU));
  return static_cast<Half>(sign | (rest - (112U << 23) + 0xfffU + (rest >> 13 & 1U)) >> 13);
}

}  // namespace thermite::kernels
