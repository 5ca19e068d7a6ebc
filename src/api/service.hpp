#pragma once

// The running daemon behind the operations: its data folder, its rig, its agents and their upkeep. For any
// thread.

#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "agents/agency.hpp"
#include "api/access.hpp"
#include "api/kernel_runner.hpp"
#include "api/metrics.hpp"
#include "api/settings.hpp"
#include "campaign/disk.hpp"
#include "campaign/dispatcher.hpp"
#include "campaign/kit_setups.hpp"
#include "http/rate_limiter.hpp"
#include "rig/local_rig.hpp"

namespace thermite::api {

class Service {
 public:
  using Change = std::function<void(campaign::Lab&)>;

  using AnswerLane = http::Response (*)(Service&, const http::Request&, const agents::Toolbox&);

  Service(Settings settings, AnswerLane answer_lane);

  // Judges until stopped.
  void run(const std::stop_token& stop);
  // Set once, before any thread starts.
  void on_change(std::function<void()> listener) { on_change_ = std::move(listener); }

  const Settings& settings() const { return settings_; }
  const campaign::Disk& disk() const { return disk_; }
  const campaign::Lab& lab() const { return lab_; }
  const rig::Rig& rig() const { return rig_; }
  const sandbox::CpuSet& cpus() const { return rig_.cpus(); }
  KernelRunner& kernel_runner() { return kernel_runner_; }
  Keyring& keyring() { return keyring_; }
  campaign::KitSetups& kit_setups() { return kit_setups_; }
  RequestCounts& requests() { return requests_; }
  double uptime_seconds() const { return uptime_.seconds(); }

  // This thread's own view of the ledger, which never waits for a writer.
  const ledger::Ledger& reader();
  // Changes happen one at a time, so slow work belongs before them.
  void write(const Change& change);
  // The same for an owner's decision, after which the campaign that `change` returns is looked at afresh.
  void steer(const std::function<Id(campaign::Lab&)>& change);
  void reload_tokens(campaign::Lab& lab, bool renew_owner = false);
  // So that no agent can fill the disk, and pause every campaign.
  static constexpr double kBytesADay = 512.0 * kMiB;
  bool may_store(const Caller& caller, std::size_t bytes);

  // What the rig is doing for this attempt or, without one, for the campaign's champion.
  std::optional<std::string> progress(Id campaign, std::optional<Id> attempt) const;
  // Empty unless work is paused for lack of space.
  std::string disk_trouble() const;

 private:
  void announce();
  void show(const campaign::Case& subject, const judge::Progress& progress);
  void report(const campaign::Notice& notice);
  void report_failure(const std::exception& failure);
  void run_kernel_jobs(const std::stop_token& stop);
  void keep_house(const std::stop_token& stop);
  void prune(const std::stop_token& stop);

  Settings settings_;
  Stopwatch uptime_;
  campaign::Disk disk_;
  campaign::Lab lab_;
  rig::LocalRig rig_;
  campaign::Scheduler scheduler_;
  campaign::Dispatcher dispatcher_;
  agents::Agency agency_;
  Keyring keyring_;
  campaign::KitSetups kit_setups_{lab_.folder() / campaign::kSetupsFolder, lab_.workplace(rig_.cpus())};
  KernelRunner kernel_runner_{*this};
  RequestCounts requests_;
  std::function<void()> on_change_ = [] {};
  Id announced_ = 0;  // Guarded by the dispatcher.

  mutable std::mutex mutex_;  // Guards all below.
  campaign::Case at_work_;
  std::string progress_;
  std::string last_failure_;
  http::RateLimiter stored_bytes_{kBytesADay / 86400, kBytesADay};
};

}  // namespace thermite::api
