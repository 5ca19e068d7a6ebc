#pragma once

// Each commands_*.cpp declares its commands' flags beside their code. A process runs one command, so what its
// flags fill is static.

#include "cli/command.hpp"

namespace thermite::cli {

// `thermited` itself, with all of those below.
const Command& all_commands();

Command demo_command();
Command doctor_command();

Commands daemon_commands();
Command rig_command();

Commands submit_commands();
Command watch_command();
Command mcp_command();
Commands operation_commands();
Command follow_lane_command();
Command pull_request_command();
Command worth_command();
Command follow_project_command();

Command judge_command();
Command kit_command();
Command run_command();
Command history_command();
Command reproduce_command();
Command import_command();
Commands kernel_commands();

Command agent_command();
Command model_server_command();
Command complete_command();
Command manual_command();

}  // namespace thermite::cli
