#include "base/json.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace thermite {

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json parse_object(std::string_view text) {
  // Copying and printing recurse, so depth must be bounded before there is a value.
  constexpr int kMostDepth = 64;
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '}' || c == ']') {
      --depth;
    } else if ((c == '{' || c == '[') && ++depth > kMostDepth) {
      return nullptr;
    }
  }
  Json value = Json::parse(text, nullptr, false);
  return value.is_object() ? std::move(value) : Json();
}

const Json& member(const Json& object, const char* name) {
  static const Json missing;
  const auto found = object.find(name);
  return found == object.end() ? missing : *found;
}

const Json& list_in(const Json& object, const char* name) {
  static const Json none = Json::array();
  const Json& value = member(object, name);
  return value.is_array() ? value : none;
}

std::string text_in(const Json& object, const char* name) {
  const Json& value = member(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

std::int64_t count_in(const Json& object, const char* name) {
  const Json& value = member(object, name);
  const double number = value.is_number()
                            ? value.get<double>()
                            : static_cast<double>(parse_integer(text_in(object, name)).value_or(0));
  return static_cast<std::int64_t>(std::clamp(number, 0.0, 1e12));
}

}  // namespace thermite
