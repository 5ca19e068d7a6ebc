#include "ledger/ledger.hpp"
#include "ledger/rows.hpp"

namespace thermite::ledger {

std::vector<Machine> Ledger::machines() const { return where<Machine>(database_, "true ORDER BY id", {}); }

std::optional<Machine> Ledger::find_machine(const std::string& name) const {
  return first_of(where<Machine>(database_, "name = ?", {name}));
}

std::vector<Launch> Ledger::open_launches(Id machine) const {
  return where<Launch>(database_, "machine = ? AND ended_ms = 0 ORDER BY id", {machine});
}

std::optional<Launch> Ledger::find_launch(const std::string& name) const {
  return first_of(where<Launch>(database_, "name = ?", {name}));
}

void Ledger::add_use(const MachineUse& use) {
  database_.execute(
      "INSERT INTO machine_uses VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
      "jobs = jobs + excluded.jobs, seconds = seconds + excluded.seconds, joules = joules + excluded.joules, "
      "estimated_joules = estimated_joules + excluded.estimated_joules, "
      "electricity_dollars = electricity_dollars + excluded.electricity_dollars, "
      "rent_dollars = rent_dollars + excluded.rent_dollars",
      {use.campaign, use.machine, use.jobs, use.seconds, use.joules, use.estimated_joules,
       use.electricity_dollars, use.rent_dollars});
}

std::vector<MachineUse> Ledger::uses_of_campaign(Id campaign) const {
  return where<MachineUse>(database_, "campaign = ? ORDER BY machine", {campaign});
}

MachineUse Ledger::total_use(const std::string& machine) const {
  MachineUse total{.machine = machine};
  for (const MachineUse& use : where<MachineUse>(database_, "machine = ?", {machine})) {
    total.jobs += use.jobs;
    total.seconds += use.seconds;
    total.joules += use.joules;
    total.estimated_joules += use.estimated_joules;
    total.electricity_dollars += use.electricity_dollars;
    total.rent_dollars += use.rent_dollars;
  }
  return total;
}

std::map<Id, std::string> Ledger::calibrations_on(const std::string& device) const {
  std::map<Id, std::string> found;
  for (Statement row = database_.query("SELECT campaign, json FROM calibrations WHERE machine = ?", {device});
       row.step();)
    found[row.integer(0)] = row.text(1);
  return found;
}

void Ledger::drop_calibrations(const std::string& devices_starting_with) {
  // One stays without a name, since it shows that the judge has seen the campaign's champion work.
  database_.execute(
      "UPDATE OR REPLACE calibrations SET machine = '' WHERE machine >= ?1 AND machine < ?1 || char(127)",
      {devices_starting_with});
}

}  // namespace thermite::ledger
