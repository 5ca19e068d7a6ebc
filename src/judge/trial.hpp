#pragma once

#include <map>
#include <string>
#include <vector>

#include "judge/questions.hpp"

namespace thermite::judge {

// The builds that a job measures.
struct Lineup {
  std::vector<Side> sides;  // The candidate, the champion, then others.
  std::size_t baseline = kChampion;
  std::map<std::string, std::size_t> best;  // By metric.
  bool same_artifacts = false;              // The candidate's and the champion's.
};

// Screens and confirms the candidate. Sets the verdict, or throws Rejection.
void hold_trial(Session& session, const Prepared& prepared, const Lineup& lineup);

// Samples for the job's `sampling_seconds`, and sets the figures.
void compare(Session& session, const Prepared& prepared, const Lineup& lineup);

// Compares the champion with itself, and sets the figures and the calibration.
void calibrate(Session& session, const Prepared& prepared, const Lineup& lineup);

}  // namespace thermite::judge
