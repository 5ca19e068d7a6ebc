#pragma once

// Other people's repositories. For this folder only.

#include <string>

#include "base/files.hpp"
#include "repo/git.hpp"

namespace thermite::repo::git {

// All throw BadInput.
Handle open_foreign(const fs::path& folder);
std::string resolve_commit(git_repository* repository, const std::string& ref);

bool has_commit(git_repository* repository, const std::string& ref);
std::string message_of(git_repository* repository, const std::string& commit);

// These run the user's own git, which knows their SSH keys and credential helpers. We never see a secret.
Handle fetch(const std::string& url, const fs::path& folder);
void push(const fs::path& from, const std::string& url, const std::string& refspec);

}  // namespace thermite::repo::git
