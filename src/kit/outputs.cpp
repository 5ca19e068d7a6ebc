#include "kit/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace thermite::kit {
namespace {

// A run of ordinary characters or one punctuation mark, so that CSV and JSON fall apart into numbers.
std::string_view take_token(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const std::size_t length = std::max<std::size_t>(text.find_first_of(" \t\r\n,;:=()[]{}\""), 1);
  const std::string_view token = text.substr(0, length);
  text.remove_prefix(token.size());
  return token;
}

bool tokens_match(std::string_view expected, std::string_view actual, const NumericTolerance& tolerance) {
  const std::optional<double> wanted = parse_number(expected);
  const std::optional<double> got = parse_number(actual);
  if (!wanted || !got) return expected == actual;
  if (std::isinf(*wanted)) return *wanted == *got;
  return std::abs(*got - *wanted) <= tolerance.absolute + tolerance.relative * std::abs(*wanted);
}

std::string describe(std::string_view text) {
  return text.empty() ? "nothing" : in_quotes(one_line(text, 40));
}

std::string find_byte_difference(std::string_view expected, std::string_view actual) {
  const std::size_t at = std::ranges::mismatch(expected, actual).in1 - expected.begin();
  if (expected.find('\0') != std::string_view::npos) {
    return fmt::format("its {} differ from the expected {} at offset {}", count_of(actual.size(), "byte"),
                       expected.size(), at);
  }
  const std::string_view same = expected.substr(0, at);
  const std::size_t start = std::max(same.rfind('\n') + 1, at - std::min<std::size_t>(at, 20));
  std::string_view wanted = expected.substr(start);
  std::string_view got = actual.substr(start);
  const std::string wanted_text = describe(take_line(wanted));
  const std::string got_text = describe(take_line(got));
  const std::size_t line = std::ranges::count(same, '\n') + 1;
  if (wanted_text == got_text) return fmt::format("line {} differs in its blanks or line ending", line);
  return fmt::format("line {} has {} where {} was expected", line, got_text, wanted_text);
}

}  // namespace

std::optional<std::string> find_difference(std::string_view expected, std::string_view actual,
                                           const std::optional<NumericTolerance>& tolerance) {
  if (!tolerance)
    return expected == actual ? std::nullopt : std::optional(find_byte_difference(expected, actual));
  const char* const start = actual.data();
  for (;;) {
    const std::string_view wanted = take_token(expected);
    const std::string_view got = take_token(actual);
    if (wanted.empty() && got.empty()) return std::nullopt;
    if (!tokens_match(wanted, got, *tolerance)) {
      return fmt::format("line {} has {} where {} was expected", std::count(start, actual.data(), '\n') + 1,
                         describe(got), describe(wanted));
    }
  }
}

}  // namespace thermite::kit
