#pragma once

#include <fmt/core.h>

#include <functional>
#include <optional>
#include <string>

#include <string_view>

#include "base/clock.hpp"
#include "judge/job.hpp"

namespace thermite::cli {

enum class Colour { plain, good, bad, doubtful, faint };

// Nothing if it is no terminal.
std::optional<std::size_t> terminal_width(int fd);

// Colours text if standard output is a terminal and NO_COLOR is not set.
std::string paint(Colour colour, std::string_view text);

// Writes a line to standard output at once, clearing any status line first.
void print_line(std::string_view text);
template <typename... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
  print_line(fmt::format(format, std::forward<Args>(args)...));
}
void print_error(std::string_view text);

// Progress on standard error: one line that rewrites itself on a terminal, elsewhere a line now and then.
void show_status(std::string_view stage, std::string_view detail = {}, bool is_urgent = false);
void show_progress(std::string_view subject, const judge::Progress& progress);
void clear_progress();
// Shows how long the work has taken, once that is noticeable. The work must print nothing.
void while_showing(std::string_view stage, const std::function<void()>& work);

}  // namespace thermite::cli
