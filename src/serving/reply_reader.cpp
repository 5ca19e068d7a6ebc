#include "serving/reply_reader.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace thermite::serving {
namespace {

using std::size_t;
using std::string_view;

constexpr const char* kBlanks = " \t\r\n";
constexpr size_t kNowhere = string_view::npos;

// Where the mark starts, or may once more bytes have come. Else the text's end.
size_t start_of(string_view text, string_view mark, bool is_last) {
  if (const size_t at = text.find(mark); at != kNowhere || is_last) return std::min(at, text.size());
  size_t at = text.size() - std::min(text.size(), mark.size() - 1);
  while (!mark.starts_with(text.substr(at))) ++at;
  return at;
}

size_t without_last_blanks(string_view text) { return text.find_last_not_of(kBlanks) + 1; }

size_t whole_characters(string_view text) {
  for (size_t back = 1; back <= std::min<size_t>(text.size(), 3); ++back) {
    const auto ones =
        static_cast<size_t>(std::countl_one(static_cast<unsigned char>(text[text.size() - back])));
    if (ones != 1) return ones > back ? text.size() - back : text.size();
  }
  return text.size();
}

}  // namespace

Said& Said::operator+=(const Said& more) {
  reasoning += more.reasoning;
  content += more.content;
  calls.insert(calls.end(), more.calls.begin(), more.calls.end());
  return *this;
}

ReplyReader::ReplyReader(const ReplyForm& form, Json tools, std::vector<std::string> stops)
    : syntax_(form.syntax),
      tools_(std::move(tools)),
      stops_(std::move(stops)),
      part_(form.is_reasoning ? Part::reasoning
            : form.may_reason ? Part::start
                              : Part::content),
      skips_blanks_(form.is_reasoning),
      seeks_calls_(!tools_.empty()) {
  std::erase(stops_, "");
}

void ReplyReader::enter(Part part, size_t skipped) {
  part_ = part;
  unread_.erase(0, skipped);
  skips_blanks_ = true;
}

std::string ReplyReader::take(size_t bytes) {
  std::string taken = unread_.substr(0, bytes);
  unread_.erase(0, bytes);
  return taken;
}

bool ReplyReader::read_start(bool is_last) {
  const size_t first = std::min(unread_.find_first_not_of(kBlanks), unread_.size());
  const string_view words = string_view(unread_).substr(first);
  if (words.starts_with(kReasoningStart)) {
    enter(Part::reasoning, first + kReasoningStart.size());
    return true;
  }
  if (!is_last && kReasoningStart.starts_with(words)) return false;
  part_ = Part::content;
  return true;
}

bool ReplyReader::read_reasoning(Said& said, bool is_last) {
  const string_view text = unread_;
  // Qwen 3.5 may go straight on to a call.
  const bool may_call = seeks_calls_ && syntax_ == CallSyntax::xml;
  const size_t end = std::min(start_of(text, kReasoningEnd, is_last),
                              may_call ? start_of(text, kCallStart, is_last) : kNowhere);
  const bool is_closed = text.substr(end).starts_with(kReasoningEnd);
  const bool is_over = is_closed || (may_call && text.substr(end).starts_with(kCallStart));
  const size_t sure = is_over || is_last ? end : whole_characters(text.substr(0, end));
  const size_t words = without_last_blanks(text.substr(0, sure));
  said.reasoning += take(words);
  if (is_over) enter(Part::content, end - words + (is_closed ? kReasoningEnd.size() : 0));
  return is_over;
}

bool ReplyReader::read_content(Said& said, bool is_last) {
  const string_view text = unread_;
  if (seeks_calls_ && syntax_ == CallSyntax::json) {
    const size_t first = text.find_first_not_of(kBlanks);
    if (first == kNowhere && !is_last) return false;
    seeks_calls_ = false;
    if (first != kNowhere && text[first] == '{') part_ = Part::bare_call;
    return true;
  }
  size_t stop = text.size();
  for (const std::string& each : stops_) stop = std::min(stop, start_of(text, each, is_last));
  const size_t call = seeks_calls_ ? start_of(text, kCallStart, is_last) : text.size();
  const bool is_call = seeks_calls_ && text.substr(call).starts_with(kCallStart);
  if (call <= stop && is_call) {
    const size_t words = without_last_blanks(text.substr(0, call));
    said.content += take(words);
    part_ = Part::tagged_call;
    searched_ = 0;
    return true;
  }
  if (stop <= call &&
      std::ranges::any_of(stops_, [&](const auto& each) { return text.substr(stop).starts_with(each); })) {
    said.content += take(stop);
    part_ = Part::stopped;
    return false;
  }
  const string_view sure =
      text.substr(0, is_last ? text.size() : whole_characters(text.substr(0, std::min(stop, call))));
  // Blanks before a call are no content.
  said.content += take(seeks_calls_ && !is_last ? without_last_blanks(sure) : sure.size());
  return false;
}

bool ReplyReader::read_bare_call(Said& said, bool is_last) {
  if (!is_last) return false;
  if (const std::optional<Call> call = read_call(unread_, syntax_, tools_)) {
    said.calls.push_back(*call);
    unread_.clear();
  }
  part_ = Part::content;
  return true;
}

// An argument may hold the end tag, so the call ends at the first one that makes it whole.
bool ReplyReader::read_tagged_call(Said& said, bool is_last) {
  const string_view text = unread_;
  const size_t start = text.find(kCallStart) + kCallStart.size();
  for (size_t end = text.find(kCallEnd, std::max(start, searched_)); end != kNowhere;
       end = text.find(kCallEnd, searched_)) {
    searched_ = end + 1;
    if (const std::optional<Call> call = read_call(text.substr(start, end - start), syntax_, tools_)) {
      said.calls.push_back(*call);
      enter(Part::content, end + kCallEnd.size());
      return true;
    }
  }
  if (!is_last) return false;
  // Some models end the reply in place of the tag.
  if (const std::optional<Call> call = read_call(text.substr(start), syntax_, tools_)) {
    said.calls.push_back(*call);
    unread_.clear();
  }
  said.content += take(unread_.size());
  return false;
}

Said ReplyReader::read(bool is_last) {
  Said said;
  for (bool goes_on = true; goes_on;) {
    if (skips_blanks_) unread_.erase(0, unread_.find_first_not_of(kBlanks));
    skips_blanks_ = skips_blanks_ && unread_.empty();
    switch (part_) {
      case Part::start:
        goes_on = read_start(is_last);
        break;
      case Part::reasoning:
        goes_on = read_reasoning(said, is_last);
        break;
      case Part::content:
        goes_on = read_content(said, is_last);
        break;
      case Part::bare_call:
        goes_on = read_bare_call(said, is_last);
        break;
      case Part::tagged_call:
        goes_on = read_tagged_call(said, is_last);
        break;
      case Part::stopped:
        goes_on = false;
    }
  }
  return said;
}

Said ReplyReader::add(string_view bytes) {
  unread_ += bytes;
  return read(false);
}

Said ReplyReader::end() { return read(true); }

}  // namespace thermite::serving
