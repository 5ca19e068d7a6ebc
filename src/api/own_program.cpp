#include "api/own_program.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace thermite::api {

std::vector<std::string> own_command(std::vector<std::string> words) {
  // A packed program starts as its loader, whose two options come before the program (rig/program.cpp).
  if (getauxval(AT_BASE) == 0) {
    constexpr std::ptrdiff_t kLoaderWords = 6;
    const std::string line = try_read("/proc/self/cmdline").value_or("");
    const std::vector<std::string_view> own = split(line, '\0');
    if (std::ssize(own) >= kLoaderWords)
      words.insert(words.begin(), own.begin() + 1, own.begin() + kLoaderWords);
  }
  words.insert(words.begin(), fmt::format("/proc/{}/exe", getpid()));
  return words;
}

Json ask_ourselves(std::vector<std::string> words, double seconds, const std::stop_token& stop) {
  constexpr int kRefused = 2;
  words.emplace_back("--json");
  const Captured child = capture(own_command(std::move(words)), "", seconds, stop);
  for (const std::string_view line : split_lines(child.output)) {
    Json answer = parse_object(line);
    if (answer.contains("error") && child.status == kRefused) throw BadInput("{}", text_in(answer, "error"));
    if (answer.contains("error")) throw Error("{}", text_in(answer, "error"));
    if (answer.is_object()) return answer;
  }
  throw Error("its process ended without an answer: {}", one_line(child.errors, 400));
}

}  // namespace thermite::api
