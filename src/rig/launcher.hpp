#pragma once

// Starts and ends `thermited rig` somewhere else. The rig then calls the daemon; a launcher carries no job.

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"

namespace thermite::rig {

// What the owner said in `machine add`. docs/machines.md describes each. Empty and zero mean not given.
struct Site {
  std::string url;     // ssh://[USER@]HOST[:PORT], slurm://[PARTITION], kubernetes://[NAMESPACE], runpod://
  std::string config;  // A file: OpenSSH's config, a kubeconfig, or RunPod's API key.
  std::string daemon_url;  // By which a rig reaches the daemon, where no SSH link carries it.
  std::string image;
  std::string folder;  // The rig's own, on its machine.
  std::int64_t gpus = 0;
  std::string gpu_model;  // As the cluster or the provider names it.
  std::int64_t cpus = 0;
  std::int64_t memory_mib = 0;
  std::int64_t disk_gib = 0;
  std::string options;                 // More for sbatch; or JSON, merged into the Job or the pod.
  std::vector<std::string> rig_flags;  // For `thermited rig`, such as --isolation=landlock.
};

// The daemon, as a launcher needs it.
struct Home {
  std::string host;  // Where it listens, as reached from its own machine.
  int port = 0;
  std::string certificate;  // Its PEM chain, if it serves TLS.
  fs::path folder;          // Private to this launcher, and kept across restarts.
};

struct Instance {
  enum class State { starting, running, ended };
  std::string name;
  State state = State::starting;
  std::string detail;  // What it waits for, or why it ended, for the owner.
  double dollars_per_hour = 0;
};

// The provider wants no call for a while.
class RateLimited : public Error {
 public:
  RateLimited(std::string_view words, double seconds) : Error("{}", words), seconds_(seconds) {}
  double seconds() const { return seconds_; }

 private:
  double seconds_;
};

// For one thread. Calls may take a while, and throw: BadInput for what only the owner can mend, RateLimited,
// Cancelled, or Error for what may pass.
class Launcher {
 public:
  virtual ~Launcher() = default;

  // For `machine add`: tries the credentials and the settings, and starts nothing.
  virtual void check() = 0;
  // What one more instance would cost an hour, where the provider says.
  virtual double price() { return 0; }
  // `name` is "thermite-" and 12 random digits, is on record already, and is never started twice. After a
  // failure the instance may exist all the same, and `list` then shows it.
  virtual void start(const std::string& name, const std::string& token) = 0;
  // All whose names start with "thermite-", whoever started them. Called every few seconds while any is ours.
  virtual std::vector<Instance> list() = 0;
  // With all that belongs to it. One that is gone is no error.
  virtual void release(const std::string& name) = 0;
};

// By the URL's scheme. Throws BadInput for a setting that is missing or has no effect there, and calls
// nobody.
std::unique_ptr<Launcher> make_launcher(const Site& site, const Home& home, const std::stop_token& stop);

}  // namespace thermite::rig
