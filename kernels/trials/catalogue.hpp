#pragma once

#include "thermite/trials.hpp"

namespace thermite::kernels {

enum class Family : std::uint8_t {
  gemv,
  gemm,
  swiglu,
  experts,
  chain,
  rms_norm,
  rope,
  attention,
  delta_rule,
  sample
};

struct Kernel {
  KernelInfo info;
  Family family = Family::gemv;
  Type type = Type::f32;
  CacheType cache = CacheType::f16;
};

// Throws Error if no name starts with `prefix`.
std::vector<Kernel> find_kernels(std::string_view prefix);

}  // namespace thermite::kernels
