#pragma once

#include <string>
#include <vector>

#include "judge/job.hpp"

namespace thermite::judge {

// A set of CPUs, kept from every other job on this machine while this lives.
class DeviceLease {
 public:
  // Waits for its turn. Throws Cancelled.
  DeviceLease(const sandbox::CpuSet& cpus, const Controls& controls);

 private:
  std::vector<Fd> locks_;
};

std::string host_name();
// Host, processor, CPUs and kernel, for the record.
std::string describe_machine(const sandbox::CpuSet& measuring);
// Changes when the processor or the installed programs do, so that no stale build is compared with a new one.
std::string toolchain_fingerprint();

}  // namespace thermite::judge
