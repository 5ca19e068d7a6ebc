#pragma once

// A daemon's settings: its file, then the environment, then flags.

#include <string>
#include <vector>

#include "api/settings.hpp"
#include "cli/options.hpp"

namespace thermite::cli {

// `key` in the file, THERMITE_KEY in the environment, and --key as a flag.
struct Setting {
  std::string key;
  const char* about;
  void (*apply)(api::Settings&, const std::string&);
};

const std::vector<Setting>& settings();

// Throws BadInput, which names where the bad value came from.
api::Settings read_settings(const Options& options);

}  // namespace thermite::cli
