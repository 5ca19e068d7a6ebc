#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "judge/job.hpp"

namespace thermite::cli {

// Part of the fixed interface.
enum ExitCode { kSuccess = 0, kNegative = 1, kBadInput = 2, kFailure = 3, kInterrupted = 130 };

// The flags of all subcommands; main.cpp says which takes which.
struct Options {
  std::vector<std::string> kits;
  std::vector<std::string> patches;
  std::string data;
  std::string cache;
  std::string cpus;
  bool json = false;
  bool evidence = false;
  bool clean_up = false;
  bool examples = false;
  bool as_agent = false;
  bool fresh = false;
  std::size_t tune = 0;
  std::optional<std::int64_t> attempt;
  std::string seconds = "5s";
  std::string project = ".";
  std::string out;
  std::string build;
  std::string check;
  std::string run;
  std::string generate;
  std::vector<std::string> editable;
};

// From --cpus. Throws BadInput for CPUs that this process may not use.
sandbox::CpuSet chosen_cpus(const Options& options);
// For commands without a data folder: --cache, else the user's cache folder.
judge::Workplace loose_workplace(const Options& options);
// "-" is standard input. Stops reading just past the size that a patch may have.
std::string read_patch(const std::string& path);

}  // namespace thermite::cli
