#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kit/manifest.hpp"

namespace thermite::kit {

// Where `actual` first departs from `expected`, or nothing if they match. Without a tolerance they must
// have the same bytes. With one, they are read as words and punctuation: numbers may differ within it, blanks
// may differ, and NaN matches nothing.
std::optional<std::string> find_difference(std::string_view expected, std::string_view actual,
                                           const std::optional<NumericTolerance>& tolerance);

}  // namespace thermite::kit
