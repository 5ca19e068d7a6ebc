#pragma once

#include <stop_token>

namespace thermite::cli {

// Turns the first SIGINT or SIGTERM into a stop request. A second ends the process, and so do three seconds
// more. Call before any thread starts.
std::stop_token stop_on_interrupt();

// For work that is sure to end by itself, and leaves something behind if it is cut off.
void allow_for_stopping(int seconds);

}  // namespace thermite::cli
