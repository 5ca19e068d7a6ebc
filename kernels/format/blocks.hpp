#pragma once

// How GGUF packs the quantised types. Dequantisation and every repacking start here.

#include "format/coding.hpp"
#include "format/half.hpp"

namespace thermite::kernels {

// The parts that coding.hpp names, as far as the type has them.
struct Block {
  Half scale = 0;
  Half min_scale = 0;
  std::uint8_t scales[16] = {};  // As stored: see Coding::group_scale.
  std::uint8_t mins[16] = {};
  std::uint8_t codes[256];  // Only without a codebook.
  std::uint16_t indices[64];
  std::uint8_t signs[32];  // A bit for each weight, also where several share one.

  // As Coding::run_scale_bits describes them.
  std::uint32_t run_scales(const Coding& code, int run) const {
    if (!code.has_groups()) return scale | (code.has_mins ? std::uint32_t{min_scale} << 16 : 0);
    std::uint32_t packed = 0;
    for (int group = (run + 1) * code.run_groups(); group-- > run * code.run_groups();) {
      if (code.has_mins) packed = packed << code.scale_bits | mins[group];
      packed = packed << code.scale_bits | scales[group];
    }
    return packed;
  }
};

void unpack(Type type, const std::byte* packed, Block& block);
void set_scales(Type type, std::byte* packed, Half scale, Half min_scale);

// Whether no weight is infinite or NaN.
bool is_finite(const Tensor& tensor);

}  // namespace thermite::kernels
