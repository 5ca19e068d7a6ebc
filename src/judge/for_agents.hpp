#pragma once

// The answers of jobs that agents ask for themselves, in words. Nothing of the kit's private files is in
// them.

#include "judge/job.hpp"

namespace thermite::judge {

// Whether it did what it was asked to. If not, its description says why.
inline bool has_worked(const Judgement& judgement) {
  return judgement.verdict == Verdict::finding || judgement.verdict == Verdict::promoted;
}

// Of a preview, a repair or a calibration, or of any job that failed.
std::string describe_for_agents(const Job& job, const Judgement& judgement);
std::string describe_profile(const Profile& profile);
// `place` tells where the whole of it is.
std::string describe_sample_input(const SampleInput& input, const std::string& place);

}  // namespace thermite::judge
