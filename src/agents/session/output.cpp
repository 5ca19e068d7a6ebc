#include "agents/session/output.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agents/session/runtimes.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace thermite::agents {
namespace {

constexpr std::size_t kMostLineBytes = 4 * kMiB;
constexpr std::size_t kLastWordsBytes = 400;

}  // namespace

Output::Output(const SessionContext& context) : context_(context) {
  fchmod(fd(), 0666);  // So that `> /dev/stderr` works for a sandbox that runs as nobody.
  reader_ = std::jthread([this](const std::stop_token& stop) { read_all(stop); });
}

Output::Ending Output::finish() {
  reader_ = {};
  return ending_;
}

void Output::read_all(const std::stop_token& stop) {
  std::string unread;
  std::string bytes(64 * kKiB, '\0');
  for (bool is_over = false; !is_over;) {
    const bool is_gone = stop.stop_requested();
    pollfd request{pipe_.read.get(), POLLIN, 0};
    const ssize_t count =
        poll(&request, 1, is_gone ? 0 : 50) > 0 ? read(request.fd, bytes.data(), bytes.size()) : 0;
    is_over = is_gone && count <= 0;
    if (count > 0) context_.liveness.note_sign();
    unread.append(bytes, 0, std::max<ssize_t>(count, 0));
    // Whole lines, so that no secret is parted.
    const std::size_t whole =
        is_over || unread.size() > kMostLineBytes ? unread.size() : unread.rfind('\n') + 1;
    try {
      if (whole > 0) take(std::string_view(unread).substr(0, whole));
    } catch (const std::exception& failure) {
      write_log(LogLevel::warning, "session {}: {}", context_.id(), failure.what());
    }
    unread.erase(0, whole);
  }
}

void Output::take(std::string_view lines) {
  std::string plain;
  for (const std::string_view line : split_lines(lines)) {
    const std::optional<CliEvent> event = read_output(context_.order.lane.runtime, line);
    if (!event) {
      plain += line;
      continue;
    }
    if (!event->error.empty() || event->is_reply) ending_.error = context_.secrets.removed_from(event->error);
  }
  context_.transcript.add(EntryKind::output, plain);
  std::string& words = ending_.last_words += context_.secrets.removed_from(std::move(plain));
  words.erase(0, words.size() - std::min(words.size(), kLastWordsBytes));
}

}  // namespace thermite::agents
