#include "sandbox/isolation.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/box.hpp"

namespace thermite::sandbox {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({"namespaces", "landlock", "users"});

std::atomic<Isolation> chosen = Isolation::namespaces;

// With the paths that every job needs.
void try_sandbox() {
  const Result result = Box({.mounts = {{"/usr", "/work"}, {"/usr", "/kit"}}}).run({"test -d /work/bin"});
  if (!result.ok())
    throw Unavailable("no sandbox: a first command {} {}", result.what_happened, one_line(result.log));
}

}  // namespace

std::string_view to_string(Isolation isolation) { return kNames.at(static_cast<std::size_t>(isolation)); }

std::vector<std::string> isolation_names() { return {kNames.begin(), kNames.end()}; }

Isolation parse_isolation(std::string_view name) {
  const auto* const found = std::ranges::find(kNames, name);
  if (found == kNames.end()) throw BadInput("expected one of {}", join(isolation_names(), ", "));
  return static_cast<Isolation>(found - kNames.begin());
}

void choose_isolation(Isolation weakest) {
  chosen = Isolation::namespaces;
  if (weakest == Isolation::namespaces) return;
  for (const Isolation level : {Isolation::namespaces, Isolation::landlock, Isolation::users}) {
    chosen = level;
    try {
      try_sandbox();
      return;
    } catch (const std::exception& failure) {
      if (level != weakest) continue;
      chosen = Isolation::namespaces;
      throw Unavailable("{}", failure.what());
    }
  }
}

Isolation isolation() { return chosen; }

}  // namespace thermite::sandbox
