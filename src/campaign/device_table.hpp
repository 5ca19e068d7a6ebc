#pragma once

// The rigs that are at hand, and who has each of their devices.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ledger/attempts.hpp"
#include "rig/devices.hpp"

namespace thermite::campaign {

using ledger::Id;

// The devices of one job, on which both of its sides run.
struct Placement {
  std::string rig;
  rig::Members members;
  std::string name;  // "RIG/gpu0+gpu1". Calibrations are kept under it.
};

class DeviceTable {
 public:
  struct Use {
    Id campaign = 0;  // That has it.
    Id last_campaign = 0;
    bool is_owed = false;  // To its last campaign, which has only calibrated it.
    Id reserved_for = 0;
    std::string model;  // The served model that has it, or will once its job ends.
    hardware::GpuState state;
    bool is_clearing = false;          // Its rig is still stopping a job.
    std::optional<double> mean_watts;  // In its last job.
    bool is_estimate = false;
  };
  struct Rig {
    std::string name;
    std::string machine;
    rig::Devices devices;
    std::string host;
    std::string isolation;
    std::optional<std::int64_t> deadline_ms;  // If set, it takes no job, and its jobs end then.
    double dollars_per_hour = 0;
    double dollars_per_kwh = 0;
    std::int64_t used_ms = 0;  // When it last ended a job.
    std::vector<Use> uses;     // By device.

    bool is_ready(std::size_t device) const;
    bool is_idle() const;
  };

  Rig& add(Rig rig);
  // None of its devices may be taken.
  void remove(const std::string& rig);
  const std::map<std::string, Rig>& rigs() const { return rigs_; }
  Rig& at(const std::string& rig) { return rigs_.at(rig); }
  bool has_several_devices() const;

  // The placement that this device would be part of, if the kit can use it.
  std::optional<Placement> placement_for(const std::string& rig, std::size_t device,
                                         const kit::Measure& needs) const;
  // Among the rigs that take jobs.
  bool any_placement(const kit::Measure& needs, const std::function<bool(const Placement&)>& matches) const;
  bool can_judge(const kit::Measure& needs) const;
  bool is_sound(const Placement& placement) const;
  bool is_lent(const Placement& placement) const;
  bool is_free(const Placement& placement, Id campaign) const;
  std::optional<Placement> find_free_placement(
      const kit::Measure& needs, Id campaign,
      const std::function<bool(const Placement&)>& matches = {}) const;

  // Keeps the placement's devices for this campaign as they come free, or small jobs would starve a large
  // one. A campaign has one reservation at most.
  void reserve(const Placement& placement, Id campaign);
  void end_reservation(Id campaign);
  const std::map<Id, Placement>& reservations() const { return reservations_; }
  void take(const Placement& placement, Id campaign);
  void give_back(const Placement& placement);
  std::size_t devices_of(Id campaign) const;

  // Names the machine and the devices in it, and adds what it cost.
  void sign(const Placement& placement, judge::Judgement& judgement);

 private:
  std::map<std::string, Rig> rigs_;
  std::map<Id, Placement> reservations_;
  std::map<Id, std::size_t> taken_;
};

}  // namespace thermite::campaign
