#pragma once

// How sandboxes are kept apart from the machine. One choice holds for the whole process.

#include <string>
#include <string_view>
#include <vector>

namespace thermite::sandbox {

// The strongest first.
enum class Isolation {
  namespaces,  // bubblewrap and seccomp
  landlock,    // A user of its own, Landlock and seccomp
  users,       // A user of its own and seccomp
};

std::string_view to_string(Isolation isolation);
std::vector<std::string> isolation_names();
// Throws BadInput.
Isolation parse_isolation(std::string_view name);

// Takes the strongest that works here, down to `weakest`, for all later sandboxes. Throws Unavailable. With
// `namespaces` there is no choice, so nothing is tried, and a failure shows with the first sandbox.
void choose_isolation(Isolation weakest);
// `namespaces`, unless another was chosen.
Isolation isolation();

}  // namespace thermite::sandbox
