#pragma once

#include <string>

#include "judge/job.hpp"

namespace thermite::rig {

// One device of a machine that judges. It takes one job at a time.
class Rig {
 public:
  virtual ~Rig() = default;

  // Stays the same across restarts, since calibrations are kept under it.
  virtual std::string name() const = 0;
  // Throws only Cancelled.
  virtual judge::Judgement judge(const judge::Job& job, const judge::Controls& controls) = 0;
};

}  // namespace thermite::rig
