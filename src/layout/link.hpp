#pragma once

// A link that a build made, on record so that it can be made again.

#include <optional>

#include "layout/system.hpp"

namespace thermite::layout {

struct Link {
  std::string linker;  // "bfd", "gold", "lld", "mold" or "go"
  fs::path folder;     // Within the checkout.
  Words environment;
  Words command;   // Without its output.
  Words sections;  // Of code in its inputs.
  Words inputs;    // Its copies.

  // One for the present folder and environment.
  static Link begin(std::string linker);
  static std::optional<Link> find(const std::string& code_hash);
  void save(const std::string& code_hash) const;
  // Takes on its folder and environment.
  void enter() const;

  // Keeps a copy under the same file name, which a linker script may look for. Returns the copy's path.
  std::string keep_input(const fs::path& name, std::string_view bytes);
};

// Whether this is a plain file that the build could remove or change.
bool is_builds_file(const fs::path& path);

// Removes the copies that none of these links needs.
void keep_only_inputs_of(const std::vector<Link>& links);

}  // namespace thermite::layout
