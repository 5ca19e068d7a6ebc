#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hardware/gpus.hpp"
#include "judge/job.hpp"

namespace thermite::judge {

// A set of CPUs and GPUs, kept from every other job on this machine while this lives.
class DeviceLease {
 public:
  // Waits for its turn. Throws Cancelled.
  DeviceLease(const sandbox::CpuSet& cpus, const Controls& controls,
              const std::vector<hardware::Gpu>& gpus = {});

  // Whether another lease waits for one of its devices.
  bool is_awaited() const;

 private:
  std::vector<Fd> locks_;
  std::optional<hardware::GpusInUse> in_use_;
};

std::string host_name();
const std::string& processor_name();
// Host, GPUs, processor, CPUs and kernel, for the record.
std::string describe_machine(const sandbox::CpuSet& measuring, const std::vector<hardware::Gpu>& gpus);
// Changes when the processor or the installed programs do, so that no stale build is compared with a new one.
std::string toolchain_fingerprint();

}  // namespace thermite::judge
