#pragma once

// Whether a file can be served, and where. All of these throw BadInput for a file or a device that cannot
// work.

#include <stop_token>

#include "ledger/agents.hpp"
#include "rig/devices.hpp"

namespace thermite::api {

// Starts a program, which also tries the file's chat template.
std::int64_t trained_context(const std::string& gguf, const fs::path& scratch);
// Those of its `device`.
rig::Members named_devices(const ledger::Model& model, const rig::Devices& devices);
// Without that setting, the fewest GPUs that hold it, or else CPUs. It takes those of `avoided` last, and may
// start a program.
rig::Members choose_devices(const ledger::Model& model, const rig::Devices& devices,
                            const rig::Members& avoided, const std::stop_token& stop);

}  // namespace thermite::api
