#pragma once

// How an attempt's evidence grew: its stored samples, put through the same statistics once more.

#include "judge/judgement.hpp"
#include "kit/pinned_kit.hpp"

namespace thermite::judge {

struct Look {
  std::string stage;
  stats::Estimate estimate;
};

// Each stage starts afresh, and looks thin out as it goes on. `kit` must be the one that judged. A verdict by
// calibrated noise gives none, because that noise is not among its samples.
std::vector<Look> replay_evidence(const kit::PinnedKit& kit, const Judgement& judgement,
                                  const std::string& metric);

}  // namespace thermite::judge
