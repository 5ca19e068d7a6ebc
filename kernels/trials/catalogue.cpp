#include "trials/catalogue.hpp"

namespace thermite::kernels {

std::vector<Kernel> find_kernels(std::string_view prefix) {
  std::vector<Kernel> all;
  for (const bool is_gemv : {true, false}) {
    for (const Type type : kTypes) {
      const std::string name(info(type).name);
      all.push_back({{(is_gemv ? "gemv/" : "gemm/") + name,
                      name + (is_gemv ? " weights times 1 to 8 columns" : " weights times a prompt"),
                      type == Type::f32 ? 1e-5 : 2e-3},
                     is_gemv ? Family::gemv : Family::gemm,
                     type});
    }
  }
  // A product of two products has the errors of both.
  all.push_back({{"swiglu", "Two products and their gate in one pass", 4e-3}, Family::swiglu, Type::q4_0});
  all.push_back({{"experts", "A mixture of experts with its router", 4e-3}, Family::experts, Type::q4_k});
  all.push_back(
      {{"chain", "Products that hand their results to each other", 4e-3}, Family::chain, Type::q4_0});
  all.push_back({{"rms_norm", "RMSNorm", 1e-5}, Family::rms_norm});
  all.push_back({{"rope", "Rotary positions, with each head's norm", 1e-4}, Family::rope});
  all.push_back({{"attention/f16", "Grouped-query attention over an F16 cache", 2e-3}, Family::attention});
  all.push_back({.info = {"attention/q8", "Grouped-query attention over an 8-bit cache", 2e-2},
                 .family = Family::attention,
                 .cache = CacheType::q8});
  all.push_back({{"delta_rule", "The gated delta rule with its convolution", 1e-4}, Family::delta_rule});
  all.push_back({{"sample", "Greedy, or with temperature, top-k and top-p", 0}, Family::sample});

  std::erase_if(all, [&](const Kernel& kernel) { return !kernel.info.name.starts_with(prefix); });
  if (all.empty()) throw Error("no kernel's name starts with \"" + std::string(prefix) + "\"");
  return all;
}

std::vector<KernelInfo> list_kernels() {
  std::vector<KernelInfo> list;
  for (const Kernel& kernel : find_kernels("")) list.push_back(kernel.info);
  return list;
}

}  // namespace thermite::kernels
