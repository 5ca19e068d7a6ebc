#include "agents/wire/conversation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.hpp"

namespace thermite::agents {

Json schema_of(const std::vector<Argument>& arguments) {
  Json schema{{"type", "object"}, {"properties", Json::object()}};
  for (const Argument& argument : arguments) {
    schema["properties"][argument.name] = {{"type", argument.type}, {"description", argument.about}};
    if (argument.is_required) schema["required"].push_back(argument.name);
  }
  return schema;
}

ledger::Usage usage_of_call(std::int64_t input, std::int64_t output, std::int64_t read,
                            std::int64_t written) {
  return {1, std::max<std::int64_t>(input - read - written, 0), output, read, written};
}

Turn& Conversation::turn_of(Speaker speaker) {
  if (turns.empty() || turns.back().speaker != speaker) turns.push_back({speaker});
  return turns.back();
}

std::size_t Reply::bytes() const {
  std::size_t total = text.size() + hidden_bytes;
  for (const ToolCall& call : calls) total += call.name.size() + call.arguments.size();
  return total;
}

void Reply::want_back(const char* field, const std::string& piece) {
  Json& whole = wanted_back[field];
  if (whole.is_null()) whole = "";
  whole.get_ref<std::string&>() += piece;
}

ToolCall& Reply::call_at(std::int64_t index, const std::string& id) {
  for (std::size_t i = indexes_.size(); i-- > 0;) {
    if (indexes_[i] == index && (id.empty() || id == calls[i].id)) return calls[i];
  }
  indexes_.push_back(index);
  return calls.emplace_back(ToolCall{id.empty() ? "call_" + random_hex(8) : id});
}

std::string plain_id(std::string id) {
  std::ranges::replace_if(id, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return id;
}

void add_text(std::string& text, const std::string& more) {
  if (!more.empty()) text += (text.empty() ? "" : "\n\n") + more;
}

std::string text_of(const Json& content) {
  if (!content.is_array()) return content.is_string() ? content.get<std::string>() : "";
  std::string text;
  for (const Json& part : content)
    add_text(text,
             text_in(part, "type").find("image") != std::string::npos ? "[an image]" : text_in(part, "text"));
  return text;
}

std::string server_event(const std::string& name, const Json& data) {
  if (name.empty()) return fmt::format("data: {}\n\n", dump(data));
  Json typed = data;
  typed["type"] = name;
  return fmt::format("event: {}\ndata: {}\n\n", name, dump(typed));
}

}  // namespace thermite::agents
