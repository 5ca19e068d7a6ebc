#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "campaign/scheduler.hpp"
#include "rig/rig.hpp"

namespace thermite::campaign {

using ProgressListener = std::function<void(const Case&, const judge::Progress&)>;

// Keeps each rig busy, on a thread of its own, until no work is left or `stop` is set. The scheduler and
// the listeners are called by one thread at a time. Interrupted attempts stay queued.
void run_until_idle(Scheduler& scheduler, const std::vector<rig::Rig*>& rigs,
                    const ProgressListener& on_progress = {}, const std::stop_token& stop = {});

}  // namespace thermite::campaign
