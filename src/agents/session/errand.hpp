#pragma once

#include "agents/session/office.hpp"

namespace thermite::agents {

// A job for an agent's own information, on the judge's CPUs. Errands go one at a time and leave a gap, so a
// verdict waits for one of them at most. The wait is not the session's working time. Throws Cancelled.
judge::Judgement run_errand(const Desk& desk, const judge::Job& job);

}  // namespace thermite::agents
