#include "api/markdown.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace thermite::api {

std::string as_text(std::string_view text, std::size_t limit) {
  std::string escaped;
  for (const char c : one_line(text, limit)) {
    if (std::string_view("\\`*_[]<>|&~$").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string fenced(std::string_view language, const std::string& text) {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += fence;
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence, language, printable(text),
                     text.ends_with('\n') ? "" : "\n");
}

}  // namespace thermite::api
