#pragma once

// How each kind of agent is started without a terminal. All read their brief on standard input, and find
// their model and their tools at the sandbox's endpoint.

#include <map>

#include "agents/lanes/orders.hpp"
#include "sandbox/spec.hpp"

namespace thermite::agents {

inline constexpr const char* kHome = "/home/agent";

// A program of the daemon's machine, as the sandbox will have it.
struct Program {
  std::string command;
  std::vector<sandbox::Mount> mounts;
};
// A CLI's, from the lane's `command` or the daemon's PATH. Only its own files and its Node are mounted.
// Throws BadInput.
Program find_program(const Lane& lane, bool sees_usr = true);
// Without `sees_usr`, the sandbox has another system than this machine's.
Program builtin_program(const fs::path& thermited, bool sees_usr);

struct Launch {
  Program program;
  std::vector<std::string> environment;
  std::map<std::string, std::string> files;  // In its home.
};
// `own_program` is a copy of this binary. Throws BadInput.
Launch plan_launch(const Order& order, const std::function<fs::path()>& own_program);

// What a line of a CLI's output tells, beyond what the gateway has seen.
struct CliEvent {
  std::string error;
  bool is_reply = false;  // So it has recovered from any earlier error.
};
// Nothing for plain text.
std::optional<CliEvent> read_output(const std::string& runtime, std::string_view line);

// Throws BadInput if it is a log-in that cannot be read, or is not for this runtime.
Model as_agents_see(Model model, const std::string& runtime);

}  // namespace thermite::agents
