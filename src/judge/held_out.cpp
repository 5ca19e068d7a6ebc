#include "judge/held_out.hpp"

#include <algorithm>
#include <set>

#include "base/hash.hpp"
#include "stats/error_rates.hpp"

namespace thermite::judge {

std::optional<std::int64_t> held_out_looks_left(const kit::Manifest& kit, std::int64_t looks) {
  if (kit.measure.held_out.empty() || !has_fixed_inputs(kit) || kit.measure.only_these_inputs)
    return std::nullopt;
  return std::max<std::int64_t>(std::int64_t{stats::kMostHeldOutLooks} - looks, 0);
}

bool share_held_out_cases(const kit::PinnedKit& one, const kit::PinnedKit& other) {
  std::set<std::string> hashes;
  for (const std::string& path : one.held_out()) hashes.insert(sha256_file(one.full_folder() / path));
  return std::ranges::any_of(other.held_out(), [&](const std::string& path) {
    return hashes.contains(sha256_file(other.full_folder() / path));
  });
}

}  // namespace thermite::judge
