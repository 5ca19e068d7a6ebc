#include "rig/program.hpp"

#include "base/error.hpp"

namespace thermite::rig {

PackedProgram pack_program(const fs::path&) { throw Error("this build cannot pack itself"); }

}  // namespace thermite::rig
