#pragma once

// A session's copy of the project, and what its agent made of it.

#include "agents/session/context.hpp"
#include "sandbox/spec.hpp"

namespace thermite::agents {

inline fs::path checkout_of(const SessionContext& context) { return context.folder / "work"; }

// What a build sees, with the lane's limits, on CPUs that do not measure.
sandbox::Spec lane_spec(const SessionContext& context);

// Writes the order's files, as a git repository in which `git diff` shows what differs from the champion.
void prepare_checkout(const SessionContext& context);
// In a checkout that is only half written, every missing file would look deleted.
bool has_checkout(const SessionContext& context);

struct Changes {
  std::optional<Work> work;            // Nothing if no file that counts has changed.
  std::vector<std::string> forbidden;  // Of the changed files.
  std::vector<std::string> left_out;
};
// Commits the changes. An empty title is made up from them. Throws BadInput, also if they hold a secret.
Changes capture_changes(const SessionContext& context, Work work, bool with_new_files = true);
// Also throws BadInput if there are none, or if any is forbidden.
Work require_work(const SessionContext& context, Work work);

}  // namespace thermite::agents
