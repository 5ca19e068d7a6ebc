#pragma once

// Starting programs on the host. Agents' code never runs this way.

#include <sys/types.h>

#include <initializer_list>
#include <stop_token>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace thermite {

// The child gets `fds` as 0, 1, 2 and so on, and inherits nothing else: no signal mask and no terminal.
// A program without a slash is looked for in this process's PATH.
pid_t spawn(const fs::path& program, std::vector<std::string> arguments, std::initializer_list<int> fds,
            std::vector<std::string> environment = {});

struct Finished {
  bool ok = false;
  std::string output;  // With standard error.
};

// Runs with this process's environment and `more`. It never outlives this process. Throws Error if it takes
// too long, and Cancelled if it is stopped.
Finished run_program(std::vector<std::string> arguments, std::vector<std::string> more,
                     double timeout_seconds, const std::stop_token& stop = {});

// For a shutdown: from now on, `run_program` throws Cancelled.
void cancel_programs();

}  // namespace thermite
