#include "kit/foreign/loose_json.hpp"

#include <tuple>

#include "base/text.hpp"

namespace thermite::kit {

std::string take_json(std::string_view& text) {
  std::string json;
  int depth = 0;
  for (bool is_quoted = false; !text.empty() && (json.empty() || depth > 0);) {
    const char c = text.front();
    if (c == '\n' && is_quoted) break;
    std::size_t length = is_quoted && c == '\\' && text.size() > 1 ? 2 : 1;
    std::string_view piece = text.substr(0, length);
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!is_quoted && c == word.front() && text.starts_with(word))
        std::tie(piece, length) = std::pair("null", word.size());
    }
    is_quoted = is_quoted != (c == '"');
    if (!is_quoted) depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
    if (is_quoted || c != ',' || trim(text.substr(1, 100)).find_first_of("}]") != 0) json += piece;
    text.remove_prefix(length);
  }
  return json;
}

}  // namespace thermite::kit
