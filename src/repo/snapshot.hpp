#pragma once

// What an agent changed in a checkout. The agent may still be at work in it, so no link is ever followed,
// and nothing in it is read as git's settings.

#include <functional>
#include <string>
#include <vector>

#include "repo/repository.hpp"

namespace thermite::repo {

struct Snapshot {
  Edits edits;
  std::vector<std::string> left_out;  // New files that do not count, the first few.
};

// `counts` gets each file's path, and whether it is new. New files that the .gitignore
// files of `base` name, or that are binary, never count. Throws BadInput for over 8 MiB of changed files.
Snapshot read_changes(const Repository& repository, const std::string& base, const fs::path& folder,
                      const std::function<bool(const std::string& path, bool is_new)>& counts);

}  // namespace thermite::repo
