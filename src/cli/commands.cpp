#include "cli/commands.hpp"

#include <algorithm>

namespace thermite::cli {
namespace {

Command gather_commands() {
  Command program{"thermited",
                  "Thermite: agents propose; code they cannot touch builds, times, checks and promotes."};
  const auto add = [&](const char* group, Commands commands) {
    for (Command& command : commands) program.commands.emplace_back(std::move(command)).group = group;
  };
  add("To begin with", {demo_command(), doctor_command()});
  add("A daemon and its data", daemon_commands());
  add("A daemon and its data", {rig_command()});
  add("With a daemon", submit_commands());
  add("With a daemon", {watch_command(), mcp_command()});
  add("With a daemon", operation_commands());
  // It takes the place of an operation's plain command, if that has its name.
  const auto add_to = [&](const char* topic, Command command) {
    Commands& commands = std::ranges::find(program.commands, topic, &Command::name)->commands;
    std::erase_if(commands, [&](const Command& plain) { return plain.name == command.name; });
    commands.push_back(std::move(command));
  };
  add_to("lane", follow_lane_command());
  add_to("campaign", follow_project_command());
  add_to("champion", worth_command());
  add_to("champion", pull_request_command());
  add("Without a daemon", {judge_command(), kit_command(), run_command(), history_command(),
                           reproduce_command(), import_command()});
  add("Without a daemon", kernel_commands());
  // What Thermite's own parts call, and nobody else may rely on.
  add("", {agent_command(), model_server_command(), complete_command(), manual_command()});
  return program;
}

}  // namespace

const Command& all_commands() {
  static const Command program = gather_commands();
  return program;
}

}  // namespace thermite::cli
