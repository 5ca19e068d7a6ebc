#pragma once

#include <string>
#include <vector>

#include "judge/job.hpp"

namespace thermite::judge {

// Empty fields are guessed.
struct InitRequest {
  fs::path project;
  fs::path kit_folder;
  std::string build;
  std::string check;
  std::string run;
  std::string generate;
  std::vector<std::string> editable;
  bool keeps_failing_check = false;  // For agents to mend.
};

struct InitReport {
  fs::path kit_folder;
  bool works = false;              // The kit's commands all ran.
  std::vector<std::string> notes;  // What was chosen, and what the owner should look at.
};

// Writes a kit for an existing project, and tries its guesses in the sandbox: which tests pass, what the
// build makes, and which program answers the same twice. Overwrites no kit. Throws BadInput.
InitReport init_kit(const InitRequest& request, const Workplace& workplace, const Controls& controls = {});

}  // namespace thermite::judge
