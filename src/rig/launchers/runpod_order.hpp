#pragma once

// What we ask RunPod for, and what it costs.

#include "base/json.hpp"
#include "rig/launcher.hpp"
#include "rig/launchers/runpod_api.hpp"

namespace thermite::rig {

// The body of a request to create a pod, but for its name and keys. Throws BadInput.
Json pod_order(const Site& site, const std::string& api_url);

// In dollars an hour, by the catalog. Throws BadInput for what the catalog lacks.
double price_of(const Json& order, RunpodApi& api);

}  // namespace thermite::rig
