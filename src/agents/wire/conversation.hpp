#pragma once

// A request to a model and its reply, in nobody's format. Text and tool calls survive the way through here;
// images do not. The gateway gives a model its reasoning back itself: see returns.hpp.

#include <map>
#include <string>
#include <vector>

#include "base/enum.hpp"
#include "base/json.hpp"
#include "ledger/agents.hpp"

namespace thermite::agents {

// A careful guess, for code and for languages other than English.
inline constexpr std::size_t kBytesPerToken = 3;

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  // JSON, if the model did well.
};

THERMITE_ENUM(Speaker, user, assistant, tool);

struct Turn {
  Speaker speaker = Speaker::user;
  std::string text;
  std::vector<ToolCall> calls;
  std::string call_id;  // That a tool answers.
};

struct Tool {
  std::string name;
  std::string about;
  Json schema;
  // Only the Responses API has these.
  std::string space;
  bool is_freeform = false;
  bool is_search = false;  // It finds other tools.
};

struct Argument {
  const char* name;
  const char* about;
  bool is_required = false;
  const char* type = "string";
};
Json schema_of(const std::vector<Argument>& arguments);

struct Conversation {
  std::string system;
  std::vector<Turn> turns;
  std::vector<Tool> tools;
  std::int64_t most_output_tokens = 0;

  // The last turn if it is this speaker's, or else a new one. Strict chat templates want speakers to
  // alternate.
  Turn& turn_of(Speaker speaker);
};

// Why a provider ended a reply that had begun well.
enum class Break { none, refusal, full_context };

struct Reply {
  std::string text;
  std::vector<ToolCall> calls;
  Json wanted_back;  // Fields that its provider wants on this message in later requests,
  std::map<std::string, Json> signatures;  // and on its calls, by their ids.
  ledger::Usage usage;
  std::size_t hidden_bytes = 0;  // Of reasoning.
  bool was_cut = false;          // At the limit on output.
  Break broken_by = Break::none;
  bool is_whole = false;
  Json error;  // That came in place of the rest.

  std::size_t bytes() const;
  // Adds a piece to a text among `wanted_back`.
  void want_back(const char* field, const std::string& piece);
  // The call at a stream's index. Servers that send none are told apart by their ids.
  ToolCall& call_at(std::int64_t index, const std::string& id);

 private:
  std::vector<std::int64_t> indexes_;
};

// From the figures of a provider whose `input` includes the cached tokens.
ledger::Usage usage_of_call(std::int64_t input, std::int64_t output, std::int64_t read, std::int64_t written);

// Ids from another model may hold what Anthropic's API refuses.
std::string plain_id(std::string id);
// Adds a paragraph.
void add_text(std::string& text, const std::string& more);
// Of a string, or of a list of parts.
std::string text_of(const Json& content);
std::string server_event(const std::string& name, const Json& data);

}  // namespace thermite::agents
