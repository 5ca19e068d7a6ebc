#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

namespace thermite::campaign {

// What is wrong with the ledger, its hash chain, the pinned kits or the git objects. Empty if nothing.
std::vector<std::string> verify_folder(const fs::path& folder);

}  // namespace thermite::campaign
