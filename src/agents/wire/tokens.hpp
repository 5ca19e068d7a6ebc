#pragma once

#include <cstddef>

namespace thermite::agents {

// A careful guess, for code and for languages other than English.
inline constexpr std::size_t kBytesPerToken = 3;

}  // namespace thermite::agents
