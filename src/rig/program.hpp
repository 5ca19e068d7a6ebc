#pragma once

// This very program, packed for a machine that has neither it nor its libraries.

#include <string>

#include "base/files.hpp"

namespace thermite::rig {

// A .tar.gz. Unpacked anywhere, its `./thermited` runs on any Linux of the same architecture.
struct PackedProgram {
  fs::path archive;
  std::string sha256;
};

// Packs it once for each process, and keeps it in `folder`. For any thread.
PackedProgram pack_program(const fs::path& folder);

}  // namespace thermite::rig
