#pragma once

// Other people's words in a Markdown document.

#include <string>
#include <string_view>

namespace thermite::api {

// On one line, and with no markup of its own.
std::string as_text(std::string_view text, std::size_t limit = 250);

std::string fenced(std::string_view language, const std::string& text);

}  // namespace thermite::api
