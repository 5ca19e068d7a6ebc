#include "sandbox/isolation.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace thermite::sandbox {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({"namespaces", "landlock", "users"});

}  // namespace

std::string_view to_string(Isolation isolation) { return kNames.at(static_cast<std::size_t>(isolation)); }

std::vector<std::string> isolation_names() { return {kNames.begin(), kNames.end()}; }

Isolation parse_isolation(std::string_view name) {
  const auto* const found = std::ranges::find(kNames, name);
  if (found == kNames.end()) throw BadInput("expected one of {}", join(isolation_names(), ", "));
  return static_cast<Isolation>(found - kNames.begin());
}

void choose_isolation(Isolation) {}

Isolation isolation() { return Isolation::namespaces; }

}  // namespace thermite::sandbox
