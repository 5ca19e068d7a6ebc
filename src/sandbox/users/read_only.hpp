#pragma once

#include "base/files.hpp"

namespace thermite::sandbox::users {

// For a mount that only its permissions keep read-only. Throws Unavailable if every user may write to any
// part of it. Each tree is walked once in a process's life.
void require_read_only(const fs::path& source);

}  // namespace thermite::sandbox::users
