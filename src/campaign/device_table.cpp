#include "campaign/device_table.hpp"

#include <algorithm>

namespace thermite::campaign {

bool DeviceTable::Rig::is_ready(std::size_t device) const {
  const Use& use = uses.at(device);
  return !deadline_ms && use.campaign == 0 && use.model.empty() && !use.is_clearing &&
         use.state.trouble.empty();
}

bool DeviceTable::Rig::is_idle() const {
  return std::ranges::all_of(uses, [](const Use& use) { return use.campaign == 0; });
}

DeviceTable::Rig& DeviceTable::add(Rig rig) {
  remove(rig.name);
  rig.uses.resize(rig.devices.size());
  const std::string name = rig.name;
  return rigs_[name] = std::move(rig);
}

void DeviceTable::remove(const std::string& rig) {
  std::erase_if(reservations_, [&](const auto& entry) { return entry.second.rig == rig; });
  rigs_.erase(rig);
}

bool DeviceTable::has_several_devices() const {
  return rigs_.size() > 1 || (!rigs_.empty() && rigs_.begin()->second.devices.size() > 1);
}

std::optional<Placement> DeviceTable::placement_for(const std::string& rig, std::size_t device,
                                                    const kit::Measure& needs) const {
  const Rig& at = rigs_.at(rig);
  if (!rig::allows_machine(needs, at.machine)) return std::nullopt;
  const rig::Members members = rig::members_for(at.devices, device, needs);
  if (members.empty()) return std::nullopt;
  return Placement{rig, members, rig + "/" + rig::name_of(at.devices, members)};
}

bool DeviceTable::any_placement(const kit::Measure& needs,
                                const std::function<bool(const Placement&)>& matches) const {
  for (const auto& [name, rig] : rigs_) {
    for (std::size_t device = 0; device < rig.devices.size() && !rig.deadline_ms; ++device) {
      if (const std::optional<Placement> placement = placement_for(name, device, needs);
          placement && matches(*placement))
        return true;
    }
  }
  return false;
}

bool DeviceTable::can_judge(const kit::Measure& needs) const {
  return any_placement(needs, [](const Placement&) { return true; });
}

bool DeviceTable::is_sound(const Placement& placement) const {
  const Rig& rig = rigs_.at(placement.rig);
  return std::ranges::all_of(placement.members, [&](std::size_t device) {
    return rig.uses[device].campaign != 0 || rig.uses[device].state.trouble.empty();
  });
}

bool DeviceTable::is_lent(const Placement& placement) const {
  const Rig& rig = rigs_.at(placement.rig);
  return std::ranges::any_of(placement.members,
                             [&](std::size_t device) { return !rig.uses[device].model.empty(); });
}

bool DeviceTable::is_free(const Placement& placement, Id campaign) const {
  const Rig& rig = rigs_.at(placement.rig);
  return std::ranges::all_of(placement.members, [&](std::size_t device) {
    const Id owner = rig.uses[device].reserved_for;
    return rig.is_ready(device) && (owner == 0 || owner == campaign);
  });
}

std::optional<Placement> DeviceTable::find_free_placement(
    const kit::Measure& needs, Id campaign, const std::function<bool(const Placement&)>& matches) const {
  for (const auto& [name, rig] : rigs_) {
    for (std::size_t device = 0; device < rig.devices.size(); ++device) {
      std::optional<Placement> placement =
          rig.is_ready(device) ? placement_for(name, device, needs) : std::nullopt;
      if (placement && is_free(*placement, campaign) && (!matches || matches(*placement))) return placement;
    }
  }
  return std::nullopt;
}

void DeviceTable::reserve(const Placement& placement, Id campaign) {
  if (const auto earlier = reservations_.find(campaign); earlier != reservations_.end()) {
    if (!rigs_.at(earlier->second.rig).deadline_ms) return;
    end_reservation(campaign);
  }
  std::vector<Use>& uses = rigs_.at(placement.rig).uses;
  const auto is_unreserved = [&](std::size_t device) { return uses[device].reserved_for == 0; };
  if (!is_sound(placement) || !std::ranges::all_of(placement.members, is_unreserved)) return;
  reservations_[campaign] = placement;
  for (const std::size_t device : placement.members) uses[device].reserved_for = campaign;
}

void DeviceTable::end_reservation(Id campaign) {
  const auto ended = reservations_.extract(campaign);
  if (!ended) return;
  for (const std::size_t device : ended.mapped().members)
    rigs_.at(ended.mapped().rig).uses[device].reserved_for = 0;
}

void DeviceTable::take(const Placement& placement, Id campaign) {
  end_reservation(campaign);
  for (const std::size_t device : placement.members) {
    Use& use = rigs_.at(placement.rig).uses[device];
    use.campaign = use.last_campaign = campaign;
    use.is_owed = false;
    ++taken_[campaign];
  }
}

void DeviceTable::give_back(const Placement& placement) {
  for (const std::size_t device : placement.members) {
    if (const Id campaign = std::exchange(rigs_.at(placement.rig).uses[device].campaign, 0))
      --taken_[campaign];
  }
}

std::size_t DeviceTable::devices_of(Id campaign) const {
  return taken_.contains(campaign) ? taken_.at(campaign) : 0;
}

void DeviceTable::sign(const Placement& placement, judge::Judgement& judgement) {
  constexpr double kJoulesInKwh = 3.6e6;
  Rig& rig = rigs_.at(placement.rig);
  // The judge knows its host only by the name that the host has for itself.
  if (!rig.host.empty() && judgement.machine.starts_with(rig.host))
    judgement.machine.replace(0, rig.host.size(), rig.machine);
  judgement.device =
      (rig.name == rig.machine ? "" : rig.host + "/") + rig::name_of(rig.devices, placement.members);
  judgement.electricity_dollars = rig.dollars_per_kwh * judgement.energy.joules / kJoulesInKwh;
  // Where there are GPUs, they are what is paid for.
  const auto gpus =
      std::ranges::count_if(rig.devices, [](const rig::Device& device) { return device.gpu.has_value(); });
  const auto members = static_cast<double>(placement.members.size());
  const double share = members / static_cast<double>(gpus > 0 ? gpus : std::ssize(rig.devices));
  judgement.rent_dollars = rig.dollars_per_hour * std::min(share, 1.0) * judgement.seconds / 3600;
  if (judgement.seconds <= 0 || judgement.energy.joules <= 0) return;
  for (const std::size_t device : placement.members) {
    rig.uses[device].mean_watts = judgement.energy.joules / judgement.seconds / members;
    rig.uses[device].is_estimate = judgement.energy.estimated_joules > 0;
  }
}

}  // namespace thermite::campaign
