#pragma once

// The daemon's log, on standard error. Keeps spdlog's headers out of other files.

#include <fmt/core.h>

#include <string_view>

namespace thermite {

enum class LogLevel { debug, info, warning, error };

void set_log_level(LogLevel level);
bool is_logged(LogLevel level);
// Always one line, whatever the text holds.
void log_line(LogLevel level, std::string_view text);

template <typename... Args>
void write_log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  if (is_logged(level)) log_line(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace thermite
