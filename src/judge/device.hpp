#pragma once

#include <string>
#include <vector>

#include "judge/job.hpp"
#include "sandbox/spec.hpp"

namespace thermite::judge {

// A set of CPUs, kept from every other job on this machine while this lives.
class DeviceLease {
 public:
  // Waits for its turn. Throws Cancelled.
  DeviceLease(const sandbox::CpuSet& cpus, const Controls& controls);

 private:
  std::vector<Fd> locks_;
};

// Lets a sandbox see /sys, and NVIDIA's devices if there are any.
void show_gpus(sandbox::Spec& spec);
// The same, with CUDA kept to the first `count`. Throws Error if there are fewer.
void lend_gpus(sandbox::Spec& spec, std::size_t count);

std::string host_name();
// Host, processor, CPUs and kernel, for the record.
std::string describe_machine(const sandbox::CpuSet& measuring);
// Changes when the processor or the installed programs do, so that no stale build is compared with a new one.
std::string toolchain_fingerprint();

}  // namespace thermite::judge
