#pragma once

// The linkers that take GNU ld's options, which link C, C++ and Rust: bfd, gold, lld and mold.

#include "layout/elf.hpp"
#include "layout/link.hpp"

namespace thermite::layout {

// After the command has succeeded.
void record_link(const Words& command);

// With its functions shuffled, and with padding among them and before its data. Gives the linker's status.
int link_anew(const Link& link, const Elf& as_built, const fs::path& output, Random& random);

}  // namespace thermite::layout
