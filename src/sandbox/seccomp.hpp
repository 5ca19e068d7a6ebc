#pragma once

#include <string_view>

namespace thermite::sandbox {

// Compiled BPF programs. The first binds everything in a sandbox.
std::string_view sandbox_filter();
// A worker's addition: no way to wake itself while it is frozen.
std::string_view worker_filter();

}  // namespace thermite::sandbox
