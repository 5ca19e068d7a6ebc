#pragma once

// A project's files, as the tools of its languages know them.

#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace thermite::judge {

// Empty for a file that no tool knows.
std::string language_of(const fs::path& path);

class SourceFiles {
 public:
  explicit SourceFiles(const std::vector<std::string>& paths);

  // A tool may name a file by a package's path, or from another folder. Empty if it is none of them, or could
  // be several.
  std::string meant_by(fs::path named) const;

 private:
  std::multimap<fs::path, std::string> by_name_;
};

}  // namespace thermite::judge
