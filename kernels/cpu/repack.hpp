#pragma once

#include "cpu/layout.hpp"

namespace thermite::kernels::cpu {

size_t panel_bytes(Type type, size_t width, size_t lanes);
// `out` is zeroed, so rows beyond the tensor's are zero.
void repack_panel(const Tensor& tensor, size_t panel, size_t lanes, std::byte* out);

}  // namespace thermite::kernels::cpu
