#pragma once

#include <string>

#include "rig/devices.hpp"

namespace thermite::rig {

// A machine that judges within this process. Each of its devices takes one job at a time.
class Rig {
 public:
  virtual ~Rig() = default;

  // Stays the same across restarts, since calibrations are kept under it.
  virtual std::string name() const = 0;
  virtual const Devices& devices() const = 0;
  // For any thread. Throws only Cancelled.
  virtual judge::Judgement judge(const judge::Job& job, const Members& members,
                                 const judge::Controls& controls) = 0;
};

}  // namespace thermite::rig
