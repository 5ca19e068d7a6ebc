#pragma once

// A folder in which pi-autoresearch was used.

#include <optional>
#include <string>
#include <vector>

#include "kit/foreign/run_log.hpp"
#include "kit/recipe.hpp"

namespace thermite::kit {

struct AutoresearchFolder {
  fs::path project;  // Its working folder.
  // Relative to that. Each is empty if it is not there.
  std::string benchmark;
  std::string checks;
  std::string prompt;
  std::string log;
  bool has_hooks = false;
};

// Nothing if it has no benchmark script, in either layout.
std::optional<AutoresearchFolder> find_autoresearch(const fs::path& folder);

// Runs the scripts as they are, from copies that it puts into `kit_folder`. The metric is the log's or else
// the prompt's, and has no name if neither gives one.
Recipe autoresearch_recipe(const AutoresearchFolder& found, const fs::path& kit_folder);

}  // namespace thermite::kit
