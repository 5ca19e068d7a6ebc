#pragma once

// Go's own linker.

#include "layout/link.hpp"

namespace thermite::layout {

// After the command has succeeded.
void record_go_link(const Words& command);

// Gives the linker's status.
int link_go_anew(const Link& link, const fs::path& output, Random& random);

}  // namespace thermite::layout
