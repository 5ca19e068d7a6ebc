#include <algorithm>

#include "api/revision.hpp"
#include "api/views.hpp"
#include "base/text.hpp"
#include "campaign/machines.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::api {
namespace {

using campaign::DeviceTable;
using ledger::Machine;

// What the scheduler knows of a machine, copied so that the rest needs no lock.
struct Sighting {
  Machine machine;
  std::string refusal;
  std::vector<DeviceTable::Rig> rigs;
  std::map<std::pair<std::string, std::size_t>, std::vector<std::string>> doubts;
};

Sighting sight(Service& service, Machine machine) {
  Sighting seen{.refusal = service.fleet().refusal(machine.id)};
  for (const auto& [name, rig] : service.scheduler().device_table().rigs()) {
    if (rig.machine != machine.name) continue;
    seen.rigs.push_back(rig);
    for (std::size_t device = 0; device < rig.devices.size(); ++device)
      seen.doubts[{name, device}] = service.scheduler().doubts_about(name, device);
  }
  seen.machine = std::move(machine);
  return seen;
}

// Of the time that a run takes, when a champion was compared with itself.
Json noise_on(const Call& call, const std::string& device) {
  Json all = Json::array();
  for (const auto& [campaign, text] : call.ledger().machines.calibrations_on(device)) {
    const judge::Calibration calibration = judge::parse_calibration(text);
    if (const auto wall = calibration.metrics.find("wall_seconds"); wall != calibration.metrics.end())
      all.push_back({{"campaign", campaign},
                     {"noise", wall->second.noise.robust_deviation},
                     {"run_seconds", calibration.run_seconds}});
  }
  return all;
}

Json view_device(const Call& call, const Sighting& seen, const DeviceTable::Rig& rig, std::size_t index,
                 bool with_noise) {
  const rig::Device& device = rig.devices[index];
  const DeviceTable::Use& use = rig.uses[index];
  std::vector<std::string> troubles = seen.doubts.at({rig.name, index});
  if (!use.state.trouble.empty()) troubles.insert(troubles.begin(), use.state.trouble);
  Json shown{{"name", device.name},
             {"model", device.model},
             {"cpus", sandbox::format_cpus(device.cpus)},
             {"memory_bytes", device.gpu ? Json(device.gpu->memory_bytes) : Json()},
             {"campaign", nullptr},
             {"attempt", nullptr},
             {"activity", use.reserved_for == 0
                              ? Json()
                              : Json(fmt::format("kept for a job of campaign {} that needs more devices",
                                                 use.reserved_for))},
             {"trouble", or_null(join(troubles, "\n"))},
             {"watts", or_null(use.state.watts ? use.state.watts : use.mean_watts)},
             {"watts_source", nullptr},
             {"noise", with_noise ? noise_on(call, rig.name + "/" + device.name) : Json::array()}};
  if (!use.model.empty()) shown["activity"] = "lent to the model " + use.model;
  if (use.mean_watts) shown["watts_source"] = use.is_estimate ? "estimate" : "last_job";
  if (use.state.watts) shown["watts_source"] = "meter";
  for (const campaign::Activity::Entry& job : call.service.scheduler().activity().on(rig.name)) {
    if (std::ranges::count(job.placement.members, index) == 0) continue;
    const char* purpose = job.is_weighing ? "weighing the wins, " : "";
    shown.update({{"campaign", job.campaign},
                  {"attempt", or_null(job.attempt)},
                  {"activity", (job.is_loan ? "lent to an agent, " : purpose) + job.describe()}});
  }
  return shown;
}

Json view_rigs(const Call& call, const Sighting& seen, const std::vector<rig::Instance>& instances,
               bool with_noise) {
  std::map<std::string, Json> rigs;
  for (const rig::Instance& instance : instances) {
    rigs[campaign::Fleet::rig_name(seen.machine, instance.name)] = {
        {"name", instance.name},
        {"host", nullptr},
        {"state", instance.state == rig::Instance::State::starting ? "starting" : "lost"},
        {"detail", or_null(instance.detail)},
        {"isolation", nullptr},
        {"devices", Json::array()}};
  }
  for (const DeviceTable::Rig& rig : seen.rigs) {
    Json& shown = rigs.try_emplace(rig.name, Json{{"name", rig.name}, {"detail", nullptr}}).first->second;
    shown.update(
        {{"host", rig.host}, {"state", "online"}, {"isolation", rig.isolation}, {"devices", Json::array()}});
    for (std::size_t device = 0; device < rig.devices.size(); ++device)
      shown["devices"].push_back(view_device(call, seen, rig, device, with_noise));
  }
  Json all = Json::array();
  for (auto& [name, shown] : rigs) all.push_back(std::move(shown));
  return all;
}

std::vector<std::string> device_names(const Sighting& seen) {
  std::vector<std::string> names;
  for (const DeviceTable::Rig& rig : seen.rigs) {
    for (const rig::Device& device : rig.devices)
      names.push_back((rig.name == rig.machine ? "" : rig.host + "/") + device.name);
  }
  for (const rig::Device& device : rig::parse_devices(names.empty() ? seen.machine.devices : ""))
    names.push_back(device.name);
  return names;
}

// Without `options`, which may hold secrets.
Json view_settings(const Machine& machine) {
  Json given = Json::object();
  for (const Json all = parse_object(machine.site); const auto& [name, value] : all.items()) {
    const bool is_set = value.is_string() ? !value.get<std::string>().empty() : !value.empty() && value != 0;
    if (name != "options" && name != "url" && is_set) given[name] = value;
  }
  return given;
}

Json machine_view(const Call& call, const Sighting& seen, bool with_noise) {
  const Machine& machine = seen.machine;
  const bool is_busy = !std::ranges::all_of(seen.rigs, &DeviceTable::Rig::is_idle);
  Json shown;
  for (const Field& field : shapes().at("Machine")) shown[field.name] = nullptr;
  shown.update(
      {{"id", machine.id},
       {"name", machine.name},
       {"kind", machine.kind},
       {"devices", device_names(seen)},
       {"state",
        machine.state == ledger::MachineState::draining && !is_busy ? "drained" : name_of(machine.state)},
       {"rigs", Json::array()}});
  if ((call.caller.role & kPeople) == 0) return shown;

  const campaign::Pool::Status pool = call.service.machines().status(machine.id);
  std::string trouble = seen.refusal.empty() ? pool.trouble : seen.refusal;
  if (trouble.empty() && !campaign::has_launcher(machine) && seen.rigs.empty() &&
      machine.state == ledger::MachineState::active)
    trouble = machine.kind == campaign::kLocal ? "the daemon now runs on a host of another name"
                                               : "its rig does not call; start `thermited rig` there";
  const ledger::MachineUse use = call.ledger().machines.total_use(machine.name);
  shown.update({{"revision", revision_of(machine)},
                {"url", or_null(campaign::site_of(machine).url)},
                {"trouble", or_null(machine.state == ledger::MachineState::removed ? "" : trouble)},
                {"dollars_per_hour", machine.dollars_per_hour},
                {"dollars_per_kwh", machine.dollars_per_kwh},
                // The machine's own count has only rigs that the daemon started, with all their jobs.
                {"rent_dollars", std::max(machine.dollars, use.rent_dollars)},
                {"use", view(call, use)},
                {"rigs", view_rigs(call, seen, pool.instances, with_noise)}});
  if (call.caller.role == kOwner && campaign::has_launcher(machine))
    shown["settings"] = view_settings(machine);
  if (campaign::is_elastic(machine))
    shown.update({{"max_rigs", machine.most_rigs},
                  {"idle_seconds", machine.idle_seconds},
                  {"max_dollars", or_null(machine.most_dollars)}});
  return shown;
}

}  // namespace

Json view_machine(const Call& call, Id id) {
  Sighting seen;
  call.service.write([&](DataFolder& data) { seen = sight(call.service, data.ledger().get<Machine>(id)); });
  return machine_view(call, seen, true);
}

Json view_machines(const Call& call) {
  std::vector<Sighting> all;
  call.service.write([&](DataFolder& data) {
    for (Machine& machine : data.ledger().machines.list())
      all.push_back(sight(call.service, std::move(machine)));
  });
  Json items;
  for (const Sighting& seen : all) items.push_back(machine_view(call, seen, false));
  return items;
}

Json view_queue(const Call& call) {
  std::vector<campaign::Demand> demand;
  call.service.write([&](DataFolder&) { demand = call.service.scheduler().demand(); });
  const std::vector<Machine> machines = call.ledger().machines.list();
  Json items;
  for (const campaign::Demand& each : demand) {
    std::vector<std::string> names;
    for (const Machine& machine : machines) {
      if (campaign::could_judge(machine, each.needs)) names.push_back(machine.name);
    }
    items.push_back({{"campaign", each.campaign},
                     {"name", call.ledger().campaign(each.campaign).name},
                     {"jobs", each.jobs},
                     {"needs", rig::describe_needs(each.needs)},
                     {"machines", names}});
  }
  return items;
}

}  // namespace thermite::api
