#pragma once

// A daemon's events on a terminal.

#include "cli/client.hpp"

namespace thermite::cli {

void print_event(const Json& event);

// Across restarts of the daemon, until stopped or until `take` returns false. `arguments` are list_events'.
void follow_events(const Client& client, Json arguments, const std::stop_token& stop,
                   const std::function<bool(const Json&)>& take);

}  // namespace thermite::cli
