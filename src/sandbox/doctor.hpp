#pragma once

#include <string>
#include <vector>

namespace thermite::sandbox {

struct Diagnosis {
  enum class Level {
    ok,
    skipped,  // This machine does not say.
    warning,  // Costs measuring time, or is a weakness that the owner chose.
    failure,  // Nothing can be judged.
  };
  Level level = Level::ok;
  std::string subject;
  std::string detail;
};

// Starts a real sandbox to try what must be denied and what must work, then looks for sources of noise.
std::vector<Diagnosis> examine_machine();

}  // namespace thermite::sandbox
