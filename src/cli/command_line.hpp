#pragma once

// Every command and flag. The only user of CLI11.

#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "cli/options.hpp"

namespace thermite::cli {

using Command = ExitCode (*)(const Options&, const std::stop_token&);

struct Invocation {
  Command command = nullptr;
  Options options;
  bool prints_judgement = false;  // With --json, so that its failure has that form too.
};

// An exit code if help or a complaint was printed instead.
std::variant<Invocation, ExitCode> parse_command_line(int argc, char** argv);

struct Usage {
  struct Flag {
    std::vector<std::string> names;  // With their dashes.
    std::string position;            // Its name, if it can be given without a flag.
    std::string about;
    bool takes_value = false;
    bool is_required = false;
    bool names_daemon = false;  // All clients have these.
  };

  std::string words;  // "thermited campaign list"
  std::string about;
  std::string footer;
  std::vector<Flag> flags;
  std::vector<Usage> commands;
};

Usage describe_command_line();

}  // namespace thermite::cli
