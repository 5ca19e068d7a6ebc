#pragma once

// The process that serves one model for the daemon, which gives it a socket and reads its reports.

#include <functional>
#include <stop_token>

#include "base/files.hpp"
#include "base/json.hpp"
#include "thermite/model.hpp"

namespace thermite::serving {

struct ServerSettings {
  fs::path file;
  kernels::SessionOptions room;  // With fewer texts, if that many do not fit.
  std::size_t gpus = 0;          // The first so many that this process sees. With none, it is the CPU.
  fs::path scratch;
};

// For any thread.
struct ServerHooks {
  // Waits until no judge measures on this process's CPUs, and keeps it so while the result lives.
  std::function<std::shared_ptr<void>()> hold_cpus;
  // Once it is ready, and then after passes and twice a second at rest, which shows that it still works.
  std::function<void(const Json&)> report;
};

// Until stopped. Throws BadInput if the model cannot be loaded, and anything if its device fails.
void serve(const ServerSettings& settings, Fd listener, const ServerHooks& hooks,
           const std::stop_token& stop);

// How many of these GPUs, from the first on, it should get: the fewest that hold all its texts, or else all,
// if they hold one. None if not even that, or if this build cannot use them.
std::size_t gpus_needed(const ServerSettings& settings, std::span<const std::uint64_t> gpu_bytes);

}  // namespace thermite::serving
