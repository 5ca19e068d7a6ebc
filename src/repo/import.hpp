#pragma once

#include <string>
#include <vector>

#include "repo/repository.hpp"

namespace thermite::repo {

struct Origin {
  std::string url;                 // Or:
  fs::path folder;                 // A git checkout, a bare repository or a plain folder.
  std::string ref;                 // Default: HEAD.
  std::vector<fs::path> left_out;  // Absolute paths, such as a kit that lies inside its project.
};

// Copies one version of a project as a commit with no parent: its history could hold the answers.
// From git that is a commit, without uncommitted edits. From a plain folder it is every file that
// .gitignore allows. Throws BadInput.
std::string import_project(Repository& repository, const Origin& origin);

// Whether `folder` is a git checkout with edits that an import would leave behind.
bool has_uncommitted_edits(const fs::path& folder);

}  // namespace thermite::repo
