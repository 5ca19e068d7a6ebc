#pragma once

// Commands of this very binary, so that neither a crash nor a GPU's context reaches the daemon.

#include <stop_token>
#include <vector>

#include "base/json.hpp"

namespace thermite::api {

// It runs what we run, even after an upgrade has replaced the file.
std::vector<std::string> own_command(std::vector<std::string> words);
// With --json. Throws the command's own words, as BadInput if it refused and otherwise as Error.
Json ask_ourselves(std::vector<std::string> words, double seconds, const std::stop_token& stop = {});

}  // namespace thermite::api
