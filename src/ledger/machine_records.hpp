#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ledger/records.hpp"

namespace thermite::ledger {

// The daemon's own machine, a box, or a cluster or provider with any number of rigs.
struct Machine {
  Id id = 0;
  std::string name;
  std::string kind;              // "local", "rig" if started by hand, or its URL's scheme.
  std::string site;              // JSON: how to start a rig there.
  std::string state = "active";  // Or "draining", "removing" or "removed".
  std::int64_t deadline_ms = 0;  // For its jobs, unless it is active.
  std::int64_t most_rigs = 1;
  std::int64_t idle_seconds = 0;  // After which a rig is released. Zero: never.
  double dollars_per_hour = 0;    // For each rig, where no provider says.
  double dollars_per_kwh = 0;
  std::optional<double> most_dollars;
  double dollars = 0;   // Rent so far.
  std::string devices;  // JSON: those last seen.
  std::int64_t created_ms = 0;
};

// A rig that a launcher was asked for. Only what is named here is ever released.
struct Launch {
  Id id = 0;
  Id machine = 0;
  std::string name;
  Id token = 0;
  double dollars_per_hour = 0;
  std::int64_t started_ms = 0;
  std::int64_t charged_ms = 0;  // Up to when its rent is counted.
  std::int64_t ended_ms = 0;
};

// What one campaign's jobs took on one machine.
struct MachineUse {
  Id id = 0;
  Id campaign = 0;
  std::string machine;
  std::int64_t jobs = 0;
  double seconds = 0;
  double joules = 0;
  double estimated_joules = 0;  // Of those.
  double electricity_dollars = 0;
  double rent_dollars = 0;
};

}  // namespace thermite::ledger
