#pragma once

// The files and processes of a sandbox's user.

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace thermite::sandbox::users {

// Afterwards `user` owns all of it, and the other sandboxes that mount it can read it and no more.
void give_tree(const fs::path& tree, uid_t user);
// Restores that after a sandbox has written to it. What is right already keeps its change time.
void settle_tree(const fs::path& tree) noexcept;

// Their names in /proc.
std::vector<std::string> processes_of(uid_t user, int proc);
// At the top of the shared folders.
std::vector<fs::path> shared_files_of(uid_t user);
// Of a file, or of all in a folder. Throws UnreadableTree.
std::uint64_t stored_bytes_of(const fs::path& path);

}  // namespace thermite::sandbox::users
