#pragma once

// What one user may do with a file, set through its POSIX access control list. Links are not followed.

#include <sys/types.h>

#include "base/files.hpp"

namespace thermite::sandbox::users {

// As in a mode: read 4, write 2, enter 1.
enum Rights : unsigned { kNothing = 0, kEnter = 1 };

// For a user who neither owns the file nor is in its group. Nothing if there is no such file.
unsigned rights_of(const fs::path& path, uid_t user);
// False, with errno set, if the file system keeps no lists or is read-only.
bool set_rights(const fs::path& path, uid_t user, unsigned rights);
// Removes the user's entry, and with the last one the list.
void forget_rights(const fs::path& path, uid_t user);

}  // namespace thermite::sandbox::users
