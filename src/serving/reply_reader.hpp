#pragma once

// Parts what a model writes into its reasoning, its answer and its tool calls, as the bytes come. Where the
// text is cut into tokens makes no difference to the whole.

#include <vector>

#include "serving/calls.hpp"

namespace thermite::serving {

inline constexpr std::string_view kReasoningStart = "<think>";
inline constexpr std::string_view kReasoningEnd = "</think>";

struct ReplyForm {
  CallSyntax syntax = CallSyntax::json;
  bool may_reason = false;
  bool is_reasoning = false;  // The prompt has opened it.
};

// A reply, or what is new of one. No character is cut in two.
struct Said {
  std::string reasoning;
  std::string content;
  std::vector<Call> calls;

  bool is_empty() const { return reasoning.empty() && content.empty() && calls.empty(); }
  Said& operator+=(const Said& more);
  bool operator==(const Said&) const = default;
};

class ReplyReader {
 public:
  // Without `tools`, all that follows the reasoning is content. Only the content is searched for `stops`.
  ReplyReader(const ReplyForm& form, Json tools, std::vector<std::string> stops);

  Said add(std::string_view bytes);
  // What was held back. A call that is broken or cut short is content.
  Said end();

  bool is_reasoning() const { return part_ == Part::reasoning; }
  // It has met a stop string, and ignores the rest.
  bool is_stopped() const { return part_ == Part::stopped; }

 private:
  enum class Part : std::uint8_t { start, reasoning, content, bare_call, tagged_call, stopped };

  Said read(bool is_last);
  // Each is false when it needs more bytes.
  bool read_start(bool is_last);
  bool read_reasoning(Said& said, bool is_last);
  bool read_content(Said& said, bool is_last);
  bool read_bare_call(Said& said, bool is_last);
  bool read_tagged_call(Said& said, bool is_last);

  void enter(Part part, std::size_t skipped);
  std::string take(std::size_t bytes);

  CallSyntax syntax_;
  Json tools_;
  std::vector<std::string> stops_;
  Part part_;
  std::string unread_;
  bool skips_blanks_;  // After a tag, until a word comes.
  bool seeks_calls_;
  std::size_t searched_ = 0;  // Of a call's bytes, for its end.
};

}  // namespace thermite::serving
