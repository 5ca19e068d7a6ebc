#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace thermite::sandbox {

using CpuSet = std::vector<int>;  // Sorted.

// "0-2,5", as taskset and the kernel write it. Throws BadInput.
CpuSet parse_cpus(std::string_view text);
std::string format_cpus(const CpuSet& cpus);

// Of the calling thread.
CpuSet allowed_cpus();
// 0 is the calling thread.
void set_cpus(pid_t pid, const CpuSet& cpus);
// The hardware threads that share a core with `cpu`, itself included.
CpuSet core_siblings(int cpu);

struct Placement {
  CpuSet measuring;
  CpuSet housekeeping;  // Shares no core with `measuring`, unless there is no other.
};

// Measures on the last CPUs, since the first takes most interrupts. Throws Error if there are too few.
Placement place(const CpuSet& available, std::size_t measuring,
                const std::function<CpuSet(int)>& siblings = core_siblings);

// Where the rest of this process can run while `measuring` of a device's CPUs measure.
CpuSet place_beside(const CpuSet& device, std::size_t measuring);

// Confines the calling thread, and the threads that it starts, while this lives.
class ThreadPin {
 public:
  explicit ThreadPin(const CpuSet& cpus);
  ThreadPin(const ThreadPin&) = delete;
  ThreadPin& operator=(const ThreadPin&) = delete;
  ~ThreadPin();

 private:
  CpuSet before_;
};

// Confines every thread of this process while this lives.
class ProcessPin {
 public:
  explicit ProcessPin(const CpuSet& cpus);
  ProcessPin(const ProcessPin&) = delete;
  ProcessPin& operator=(const ProcessPin&) = delete;
  ~ProcessPin();

 private:
  CpuSet before_;
};

}  // namespace thermite::sandbox
