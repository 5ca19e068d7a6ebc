#pragma once

#include "agents/session/office.hpp"

namespace thermite::agents {

// The tools of the session's role. They trim what is overlong, rather than lose the rest of an answer.
Toolbox toolbox_for(const Desk& desk);

}  // namespace thermite::agents
