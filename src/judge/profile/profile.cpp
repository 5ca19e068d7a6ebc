#include "judge/profile/profile.hpp"

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace thermite::judge {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfilePart::Function, name, file, is_editable, self, total, mostly_in)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfilePart::Line, file, number, share, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfilePart::Stack, functions, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfilePart, language, profiler, editable_share, functions, lines, stacks)

namespace {

constexpr double kLeastShownShare = 0.005;

// The names are the program's, and must not end their own quotation.
std::string as_code(const std::string& text) { return "`" + replace_all(text, "`", "'") + "`"; }

std::string function_rows(const ProfilePart& part, bool editable, std::size_t most) {
  std::string text;
  for (std::size_t shown = 0; const ProfilePart::Function& function : part.functions) {
    if (function.is_editable != editable || function.self < kLeastShownShare || shown++ >= most) continue;
    text += fmt::format("- {} {}{}", format_percent(function.self), as_code(function.name),
                        function.file.empty() ? "" : " in " + as_code(function.file));
    if (!function.mostly_in.empty()) text += ", much of it in " + as_code(function.mostly_in);
    if (function.total > function.self + 2 * kLeastShownShare)
      text += fmt::format(" ({} with all that it calls)", format_percent(function.total));
    text += "\n";
  }
  return text;
}

std::string describe_part(const ProfilePart& part, std::size_t rows) {
  std::string text = fmt::format("\n{}, from {}:\n", part.language, part.profiler);
  if (const std::string hot = function_rows(part, true, rows); !hot.empty()) text += "\n" + hot;
  if (!part.lines.empty()) text += "\nThe hottest lines:\n\n";
  for (std::size_t i = 0; i < std::min(rows, part.lines.size()); ++i) {
    const ProfilePart::Line& line = part.lines[i];
    text += fmt::format("- {} {} {}\n", format_percent(line.share),
                        as_code(fmt::format("{}:{}", line.file, line.number)), as_code(line.text));
  }
  const std::string others = function_rows(part, false, part.lines.empty() ? rows : rows / 2);
  if (part.editable_share == 0) return text + "\n" + others;
  if (part.editable_share > 0.95) return text;
  return text + fmt::format("\n{} is spent outside any editable function, as in starting up.\n{}{}",
                            format_percent(1 - part.editable_share), others.empty() ? "" : "\n", others);
}

}  // namespace

std::string describe(const Profile& profile, std::size_t rows) {
  std::string text;
  for (const ProfilePart& part : profile.parts) text += describe_part(part, rows);
  if (profile.note.empty()) return text;
  return text + fmt::format("\n{}: {}.\n", text.empty() ? "There is no profile" : "Something is missing",
                            profile.note);
}

void to_json(Json& object, const Profile& profile) {
  object = {{"parts", profile.parts}, {"runs", profile.runs}, {"note", profile.note}};
}

void from_json(const Json& object, Profile& profile) {
  profile = {object.at("parts"), object.at("runs"), object.at("note")};
}

}  // namespace thermite::judge
