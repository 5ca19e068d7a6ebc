#pragma once

#include <stop_token>

namespace thermite::cli {

// Turns the first SIGINT or SIGTERM into a stop request; a second ends the process. Call before any thread
// starts.
std::stop_token stop_on_interrupt();

}  // namespace thermite::cli
