#pragma once

// What the sandboxes of all Thermite processes on this machine share. In the arena:
//
//   USER/       one for each sandbox: its lock, its view, its temporary folder and the journal of its gates
//   *.lock      turns
//   writer      the last user that was given a tree

#include <sys/types.h>

#include <array>
#include <string_view>

#include "base/files.hpp"

namespace thermite::sandbox::users {

inline constexpr const char* kArena = "/var/lib/thermite-sandboxes";

// Folders that every user may write to, and that cannot be replaced without a mount.
inline constexpr auto kSharedFolders =
    std::to_array({"/tmp", "/dev/shm", "/var/tmp", "/run/lock", "/dev/mqueue"});

fs::path folder_of(uid_t user);
// Waits for the lock of this name. Makes the arena if there is none.
Fd take_turn(std::string_view name);
// With this mode, whatever the umask.
void make_folder(const fs::path& path, mode_t mode, uid_t owner = 0, gid_t group = 0);

}  // namespace thermite::sandbox::users
