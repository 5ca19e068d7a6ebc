// What the scripts in deploy/completions/ ask, so that they never fall behind the program.

#include <algorithm>

#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace thermite::cli {
namespace {

std::string name_of(const Usage& command) { return command.words.substr(command.words.rfind(' ') + 1); }

}  // namespace

// A word and its description on each line. Where there is none, the shell offers files.
ExitCode complete_line(const Options& options, const std::stop_token&) {
  const std::string line = options.argument("line");
  const std::vector<std::string_view> words = split(line, ' ');
  if (words.size() < 2) return kSuccess;
  const Usage all = describe_command_line();
  const Usage* command = &all;
  for (std::size_t i = 1; i + 1 < words.size() && !command->commands.empty(); ++i) {
    if (words[i].empty()) continue;
    const auto inner = std::ranges::find(command->commands, words[i], name_of);
    if (inner == command->commands.end()) return kSuccess;
    command = &*inner;
  }
  const auto offer = [&](const std::string& word, const std::string& about) {
    if (word.starts_with(words.back())) say("{}\t{}", word, one_line(about, 80));
  };
  for (const Usage& inner : command->commands) offer(name_of(inner), inner.about);
  if (!words.back().starts_with('-')) return kSuccess;
  for (const Usage::Flag& flag : command->flags) {
    for (const std::string& name : flag.names) offer(name, flag.about);
  }
  offer("--help", "Print what it does and takes");
  return kSuccess;
}

}  // namespace thermite::cli
