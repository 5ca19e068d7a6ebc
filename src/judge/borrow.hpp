#pragma once

#include "judge/session.hpp"

namespace thermite::judge {

// Builds the candidate, runs the job's command in the build's sandbox, and throws the build away.
// However the command ends, that is a `finding`. Throws Rejection if the build fails or a monitor objects.
void run_borrowed_command(Session& session);

}  // namespace thermite::judge
