#include "support/support.hpp"

#include <sys/wait.h>

#include <cstdio>

namespace thermite::test {

fs::path source_folder() { return SOURCE_FOLDER; }

fs::path thermited() { return THERMITED; }

void write_files(const fs::path& folder, const Files& files) {
  for (const auto& [path, content] : files) write_file(folder / path, content);
}

ShellResult shell(const fs::path& folder, const std::string& command) {
  FILE* pipe =
      popen(fmt::format("exec 2>&1; cd {} && {}", shell_quote(folder.native()), command).c_str(), "r");
  if (pipe == nullptr) throw_errno("run", command);
  std::string output = read_up_to(fileno(pipe), kNoSizeLimit);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, std::move(output)};
}

testing::AssertionResult holds(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "expected \"" << part << "\" in:\n" << text;
}

std::string rewrite(const std::string& path, std::string_view before, std::string_view after) {
  const std::vector<std::string_view> old_lines = split_lines(before);
  const std::vector<std::string_view> new_lines = split_lines(after);
  std::string diff =
      fmt::format("--- {}\n+++ b/{}\n@@ -1,{} +1,{} @@\n", before.empty() ? "/dev/null" : "a/" + path, path,
                  old_lines.size(), new_lines.size());
  for (const std::string_view line : old_lines) diff += fmt::format("-{}", line);
  for (const std::string_view line : new_lines)
    diff += fmt::format("+{}{}", line, line.ends_with('\n') ? "" : "\n");
  return diff;
}

}  // namespace thermite::test
