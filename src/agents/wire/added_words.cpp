#include "agents/wire/added_words.hpp"

#include <algorithm>

#include "base/hash.hpp"

namespace thermite::agents {
namespace {

// After a summary, or to a subagent.
constexpr const char* kSaidBefore = "This was said earlier in the session, and may have been acted on: ";

// The same in every request, although agents move cache marks and shorten old results. Empty for what is not
// the user's or a tool's.
std::string mark_of(const Json& message) {
  std::string call = text_in(message, "tool_call_id");
  if (text_in(message, "type").ends_with("_output")) call = text_in(message, "call_id");
  for (const Json& block : list_in(message, "content")) {
    if (call.empty()) call = text_in(block, "tool_use_id");
  }
  if (!call.empty()) return plain_id(call);
  return text_in(message, "role") == "user" ? sha256(text_of(member(message, "content"))) : "";
}

std::vector<std::string> marks_of(const Json& messages) {
  std::vector<std::string> marks;
  std::map<std::string, int> counts;
  for (const Json& message : messages) {
    const std::string mark = mark_of(message);
    marks.push_back(mark.empty() ? "" : fmt::format("{} {}", mark, ++counts[mark]));
  }
  return marks;
}

}  // namespace

void AddedWords::place(const ModelDialect& dialect, Json& request, bool takes_news) {
  if (words_.empty()) return;
  Json& messages = dialect.messages_in(request);
  const std::vector<std::string> marks = marks_of(messages);
  const auto last =
      std::find_if(marks.rbegin(), marks.rend(), [](const std::string& mark) { return !mark.empty(); });
  std::map<std::size_t, std::string, std::greater<>> by_place;
  for (Words& words : words_) {
    auto place =
        std::ranges::find_if(marks, [&](const std::string& mark) { return words.after.contains(mark); });
    if (place == marks.end()) {
      if (!takes_news || last == marks.rend()) continue;
      place = last.base() - 1;
      if (words.first.empty()) words.first = *place;
      words.after.insert(*place);
    }
    add_text(by_place[place - marks.begin()], (*place == words.first ? "" : kSaidBefore) + words.text);
  }
  for (const auto& [place, text] : by_place) dialect.add_after(messages, place, text);
}

}  // namespace thermite::agents
