#pragma once

// How a daemon runs. docs/daemon.md describes each setting.

#include <optional>
#include <string>
#include <vector>

#include "http/server.hpp"
#include "sandbox/cpus.hpp"
#include "sandbox/spec.hpp"

namespace thermite::api {

// In the data folder, for clients on this machine.
inline constexpr const char* kOwnerTokenFile = "owner.token";
inline constexpr const char* kUrlFile = "daemon.url";

struct Webhook {
  std::string url;
  std::string secret;
};

struct Settings {
  fs::path data;
  http::ServerOptions server{"127.0.0.1", 7460};
  std::vector<std::string> hosts;
  std::vector<std::string> origins;
  sandbox::CpuSet cpus;
  std::size_t cpu_devices = 1;
  sandbox::Isolation isolation = sandbox::Isolation::namespaces;
  double lease_seconds = 60;
  std::int64_t requests_per_second = 200;
  std::int64_t most_queued = 10'000;
  std::optional<std::uint64_t> min_free_bytes;
  double keep_logs_seconds = 30 * 24 * 3600;
  std::uint64_t keep_logs_bytes = 2 * kGiB;
  std::int64_t keep_builds = 32;
  std::vector<Webhook> webhooks;
  // For the time of one command: it judges on this machine only, and starts no agent, rig or kernel job.
  bool is_batch = false;
  bool is_for_one_command = false;  // It loads a model only when that is set or asked.
};

}  // namespace thermite::api
