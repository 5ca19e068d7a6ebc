#pragma once

// The running daemon behind the operations: its data folder, its machines, its agents and their upkeep. For
// any thread.

#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "agents/session_threads.hpp"
#include "api/access.hpp"
#include "api/kernel_runner.hpp"
#include "api/loans.hpp"
#include "api/machine_keeper.hpp"
#include "api/metrics.hpp"
#include "api/served_models.hpp"
#include "api/settings.hpp"
#include "campaign/disk.hpp"
#include "campaign/dispatcher.hpp"
#include "campaign/kit_setups.hpp"
#include "http/quota.hpp"
#include "rig/rig.hpp"

namespace thermite::api {

using campaign::DataFolder;

class Service {
 public:
  using Change = std::function<void(DataFolder&)>;

  using AnswerLane = http::Response (*)(Service&, const http::Request&, const agents::Toolbox&);

  Service(Settings settings, AnswerLane answer_lane);

  // Judges until stopped.
  void run(const std::stop_token& stop);
  // Set once, before any thread starts.
  void on_change(std::function<void()> listener) { on_change_ = std::move(listener); }

  void set_port(int port) { port_ = port; }

  int port() const { return port_; }
  const Settings& settings() const { return settings_; }
  const campaign::Disk& disk() const { return disk_; }
  const DataFolder& data() const { return data_; }
  const rig::LocalRig& rig() const { return rig_; }
  MachineKeeper& machines() { return machines_; }
  const sandbox::CpuSet& cpus() const { return rig_.cpus(); }
  KernelRunner& kernel_runner() { return kernel_runner_; }
  ServedModels& served_models() { return served_models_; }
  Keyring& keyring() { return keyring_; }
  campaign::KitSetups& kit_setups() { return kit_setups_; }
  Loans& loans() { return loans_; }
  RequestCounts& requests() { return requests_; }
  double uptime_seconds() const { return uptime_.seconds(); }

  // This thread's own view of the ledger, which never waits for a writer.
  const ledger::Ledger& reader();
  // Changes happen one at a time, so slow work belongs before them.
  void write(const Change& change);
  // These two only within `write`, but for the scheduler's `activity`.
  campaign::Scheduler& scheduler() { return scheduler_; }
  campaign::Fleet& fleet() { return fleet_; }
  // As `write`, for an owner's decision, after which the campaign that `change` returns is looked at afresh.
  void steer(const std::function<Id(DataFolder&)>& change);
  void reload_tokens(DataFolder& data, bool renew_owner = false);
  // So that no agent can fill the disk, and pause every campaign.
  static constexpr double kBytesADay = 512.0 * kMiB;
  void charge_for_storing(const Caller& caller, std::size_t bytes);

  // What a rig is doing for this attempt or, without one, for the campaign's champion.
  std::optional<std::string> progress(Id campaign, std::optional<Id> attempt) const {
    return scheduler_.activity().describe(campaign, attempt);
  }
  bool may_judge() const { return !disk_.is_low() && !kernel_runner_.is_busy(); }
  // Empty unless work is paused for lack of space.
  std::string disk_trouble() const;

  // Of a step that is tried again after so long. It is logged once, and is among `failures` while it recurs.
  void report_failure(const std::exception& failure, double retry_seconds = 1);
  std::vector<std::string> failures() const;

 private:
  // Until stopped, whatever the step throws.
  void repeat(double pause_seconds, const std::stop_token& stop, const std::function<void()>& step);
  void announce();
  void report(const campaign::Notice& notice);
  void keep_house(const std::stop_token& stop);
  void prune(const std::stop_token& stop);
  void pack_repositories(const std::stop_token& stop);

  Settings settings_;
  Stopwatch uptime_;
  campaign::Disk disk_;
  campaign::DataFolder data_;
  rig::LocalRig rig_;
  campaign::Scheduler scheduler_;
  campaign::Fleet fleet_;
  campaign::Dispatcher dispatcher_;
  ServedModels served_models_{*this, scheduler_.device_table(), rig_.name()};
  agents::SessionThreads session_threads_;
  Keyring keyring_;
  campaign::KitSetups kit_setups_{data_.folder() / campaign::kSetupsFolder,
                                  data_.workplace(rig_.devices().front().cpus)};
  KernelRunner kernel_runner_{*this};
  MachineKeeper machines_{*this};
  Loans loans_;
  RequestCounts requests_;
  int port_ = 0;
  std::function<void()> on_change_ = [] {};
  Id announced_ = 0;  // Guarded by the dispatcher.

  mutable std::mutex mutex_;  // Guards all below.

  std::map<std::string, double> failures_;  // With the uptime at which each counts as over.
  http::RateLimiter stored_bytes_{kBytesADay / 86400, kBytesADay};
};

// Posts promotions and trouble to a webhook, in order and at least once, until stopped. The ledger remembers
// how far it has come, so a restart or an outage loses none.
void deliver_events(Service& service, const Webhook& webhook, const std::stop_token& stop);

}  // namespace thermite::api
