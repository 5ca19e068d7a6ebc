#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/units.hpp"
#include "sandbox/cpus.hpp"

namespace thermite::sandbox {

// This machine cannot isolate. The message says how to fix that.
class Unavailable : public Error {
 public:
  using Error::Error;
};

struct Mount {
  enum class Access { read, write, device };
  fs::path source;
  fs::path target;
  Access access = Access::read;
  std::uint64_t own_disk_bytes = 0;  // If set, what is written here counts against this, and not the limit.
};

// For all of a command's processes together.
struct Limits {
  std::uint64_t memory_bytes = 2 * kGiB;
  std::uint64_t disk_bytes = kGiB;
  std::uint64_t processes = 256;  // Threads count.
  std::uint64_t output_bytes = 64 * kMiB;
};

// Besides its mounts, a sandbox has the system's programs and libraries read-only, an empty /tmp and
// /dev/shm, and no network.
struct Spec {
  std::vector<Mount> mounts;
  // Host folders and files that must stay out of sight even where a mount contains them.
  std::vector<fs::path> hidden;
  fs::path working_folder = "/tmp";
  std::vector<std::string> environment;  // NAME=value. There is no other.
  Limits limits;
  CpuSet cpus;                 // Empty: those of the calling thread.
  double look_seconds = 0.02;  // Between two looks of the watchdog. The disk gets every fifth, at most.
  bool watch_closely = false;  // Look at the processes every millisecond, for memory and CPU figures.
};

// Lets a sandbox write to a tree. Needed because root's sandboxes run as another user.
void hand_to_sandbox(const fs::path& tree);

}  // namespace thermite::sandbox
