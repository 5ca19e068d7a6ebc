#pragma once

// Taking a profile. The commit is built once more, with its names and lines kept, and runs under each
// language's profiler by the scripts in tools/.

#include "judge/job_context.hpp"

namespace thermite::judge {

// Why no job could profile a project with these files. Empty if one may.
std::string why_unprofiled(const kit::PinnedKit& kit, const std::vector<std::string>& files);

// Of the candidate. Sets the evidence's `profile`. Throws Rejection if it does not build.
void take_profile(JobContext& context);

}  // namespace thermite::judge
