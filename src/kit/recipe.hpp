#pragma once

// A first guess at a kit, from a project's files. Nothing here runs the project's code.

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace thermite::kit {

struct Recipe {
  std::string name;
  std::string ecosystem;  // "CMake"
  std::string repo;
  std::vector<std::string> editable;
  std::vector<std::string> locked;
  std::string build;
  bool compiles = true;
  std::vector<std::string> artifacts;
  std::vector<std::string> checks;  // Alternatives, the likeliest first. The kit gets the first.
  std::vector<std::string> runs;    // Likewise.
  std::string generate;             // Default: a script of ours.
  bool compares_output = true;
  // What the run prints itself, as for pi-autoresearch, in place of our clock. The first is the goal.
  struct Reported {
    std::string name;
    std::string unit;
    std::optional<bool> lower_is_better;
    bool is_signed = true;
  };
  std::vector<Reported> reported;
  int budget_minutes = 2;

  struct Mount {
    std::string name;
    fs::path path;
    fs::path at;
  };
  std::vector<Mount> mounts;
  std::vector<std::pair<std::string, std::string>> environment;
};

// One for each of Make, CMake, Cargo, Go, npm and Python that the project uses, the likeliest first. For any
// other project, one whose `ecosystem` is empty.
std::vector<Recipe> guess_recipes(const fs::path& project);

// Writes kit.toml and the input generator that it names.
void write_recipe(const Recipe& recipe, const fs::path& kit_folder);

}  // namespace thermite::kit
