#pragma once

#include "thermite/kernels.hpp"

namespace thermite::kernels::cpu {

Token pick_token(std::span<const float> logits, const Sampling& sampling, std::uint32_t position);

}  // namespace thermite::kernels::cpu
