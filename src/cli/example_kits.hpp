#pragma once

// The kits that are part of the binary.

#include <string>
#include <vector>

#include "base/tree.hpp"

namespace thermite::cli {

class ExampleKits {
 public:
  ExampleKits();

  std::vector<std::string> names() const;
  // The first sentence of its kit.toml.
  std::string about(const std::string& name) const;
  // Throws BadInput for an unknown name, or a folder that holds anything.
  void copy(const std::string& name, const fs::path& folder) const;

 private:
  fs::path unpacked() const { return scratch_.path() / "kits"; }

  ScratchFolder scratch_;
};

}  // namespace thermite::cli
