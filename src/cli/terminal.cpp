#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/text.hpp"

namespace thermite::cli {
namespace {

constexpr double kTerminalRefreshSeconds = 0.1;
constexpr double kLogRefreshSeconds = 10;

struct Status {
  bool is_shown = false;
  std::string stage;
  Stopwatch since_shown;
};

Status& status() {
  static Status state;
  return state;
}

bool is_terminal(int fd) {
  const char* kind = std::getenv("TERM");
  return isatty(fd) != 0 && kind != nullptr && std::string_view(kind) != "dumb";
}

void put(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace

std::string paint(Colour colour, std::string_view text) {
  constexpr std::array kCodes{0, 32, 31, 33, 2};
  if (colour == Colour::plain || !is_terminal(STDOUT_FILENO) || std::getenv("NO_COLOR") != nullptr)
    return std::string(text);
  return fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<std::size_t>(colour)), text);
}

void print_line(std::string_view text) {
  clear_progress();
  put(stdout, fmt::format("{}\n", text));
}

void print_error(std::string_view text) {
  clear_progress();
  put(stderr, fmt::format("thermited: {}\n", printable(text)));
}

void show_progress(std::string_view subject, const judge::Progress& progress) {
  const std::string stage = fmt::format("{}{}", subject, judge::to_string(progress.phase));
  const std::string line = progress.detail.empty() ? stage : fmt::format("{}: {}", stage, progress.detail);
  const double waited = status().since_shown.seconds();
  if (is_terminal(STDERR_FILENO)) {
    if (status().is_shown && stage == status().stage && waited < kTerminalRefreshSeconds) return;
    winsize size{};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    put(stderr, "\r\033[K" + one_line(line, size.ws_col > 20 ? size.ws_col - 4 : 76));
    status() = {true, stage};
  } else if (waited >= kLogRefreshSeconds || progress.phase == judge::Phase::waiting) {
    put(stderr, fmt::format("... {}\n", one_line(line)));
    status() = {};
  }
}

void clear_progress() {
  if (status().is_shown) put(stderr, "\r\033[K");
  status() = {};
}

}  // namespace thermite::cli
