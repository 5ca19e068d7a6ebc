#include <algorithm>

#include "agents/wire/allowed.hpp"
#include "agents/wire/dialect.hpp"
#include "base/text.hpp"

namespace thermite::agents {
namespace {

Json text_block(const std::string& text) { return {{"type", "text"}, {"text", text}}; }

Json call_block(const ToolCall& call) {
  const Json input = parse_object(call.arguments);
  return {{"type", "tool_use"},
          {"id", plain_id(call.id)},
          {"name", call.name},
          {"input", input.is_null() ? Json::object() : input}};
}

Json as_blocks(const Json& content) {
  if (content.is_array()) return content;
  return text_of(content).empty() ? Json::array() : Json::array({text_block(text_of(content))});
}

// Tools' results are the user's, and the two sides must alternate.
void add_block(Json& messages, const std::string& role, Json block) {
  if (messages.empty() || text_in(messages.back(), "role") != role) messages.push_back({{"role", role}});
  Json& content = messages.back()["content"];
  if (!content.is_array()) content = as_blocks(content);
  content.push_back(std::move(block));
}

Json messages_usage(const ledger::Usage& usage) {
  return {{"input_tokens", usage.input},
          {"output_tokens", usage.output},
          {"cache_read_input_tokens", usage.cache_read},
          {"cache_creation_input_tokens", usage.cache_write}};
}

// A stream's figures are running totals, and each event may leave some out.
void read_usage(const Json& usage, ledger::Usage& total) {
  if (!usage.is_object()) return;
  total = {1, std::max(total.input, count_in(usage, "input_tokens")),
           std::max(total.output, count_in(usage, "output_tokens")),
           std::max(total.cache_read, count_in(usage, "cache_read_input_tokens")),
           std::max(total.cache_write, count_in(usage, "cache_creation_input_tokens"))};
}

const char* stop_reason(const Reply& reply) {
  if (reply.was_cut) return "max_tokens";
  return reply.calls.empty() ? "end_turn" : "tool_use";
}

Json empty_message(const std::string& id) {
  return {{"id", id},
          {"type", "message"},
          {"role", "assistant"},
          {"model", "thermite"},
          {"content", Json::array()},
          {"stop_reason", nullptr},
          {"stop_sequence", nullptr},
          {"usage", messages_usage({})}};
}

void read_block(const Json& block, std::int64_t index, Reply& reply) {
  reply.text += text_in(block, "text");
  if (text_in(block, "type") != "tool_use") return;
  ToolCall& call = reply.call_at(index, text_in(block, "id"));
  call.name = text_in(block, "name");
  if (!member(block, "input").empty()) call.arguments = dump(member(block, "input"));
}

void read_stop_reason(const std::string& reason, Reply& reply) {
  if (reason == "max_tokens") reply.was_cut = true;
  if (reason == "refusal") reply.broken_by = Break::refusal;
  if (reason == "model_context_window_exceeded") reply.broken_by = Break::full_context;
}

// A tool of the provider's own has a type, whatever else it has.
bool is_custom_tool(const Json& tool) {
  return tool.contains("input_schema") &&
         (member(tool, "type").is_null() || text_in(tool, "type") == "custom");
}

void read_tool(const Json& tool, Conversation& conversation) {
  if (is_custom_tool(tool))
    conversation.tools.push_back(
        {text_in(tool, "name"), text_in(tool, "description"), member(tool, "input_schema")});
}

class Messages : public Dialect {
 public:
  std::string_view path() const override { return "/messages"; }

  Json write_request(const Conversation& conversation) const override {
    Json request{{"stream", true}, {"max_tokens", conversation.most_output_tokens}};
    if (!conversation.system.empty()) request["system"] = conversation.system;
    Json& messages = request["messages"] = Json::array();
    for (const Turn& turn : conversation.turns) {
      if (turn.speaker == Speaker::tool) {
        add_block(messages, "user",
                  {{"type", "tool_result"}, {"tool_use_id", plain_id(turn.call_id)}, {"content", turn.text}});
      } else if (!trim(turn.text).empty()) {
        add_block(messages, name_of(turn.speaker), text_block(turn.text));
      }
      for (const ToolCall& call : turn.calls) add_block(messages, "assistant", call_block(call));
    }
    // This API caches only where it is asked to.
    if (!messages.empty()) messages.back()["content"].back()["cache_control"] = {{"type", "ephemeral"}};
    for (const Tool& tool : conversation.tools) {
      request["tools"].push_back(
          {{"name", tool.name},
           {"description", tool.about},
           {"input_schema", tool.schema.is_object() ? tool.schema : Json{{"type", "object"}}}});
    }
    return request;
  }

  void address(Json& request, const ledger::Model& model) const override {
    static const std::set<std::string> known{"messages",      "system",
                                             "stream",        "max_tokens",
                                             "tools",         "tool_choice",
                                             "temperature",   "top_p",
                                             "top_k",         "stop_sequences",
                                             "thinking",      "output_config",
                                             "output_format", "context_management",
                                             "cache_control", "metadata"};
    keep_fields(request, known);
    const std::int64_t most = output_limit(count_in(request, "max_tokens"), model);
    request["max_tokens"] = most;
    if (count_in(member(request, "thinking"), "budget_tokens") >= most)
      request["thinking"]["budget_tokens"] = most - 1;
    constexpr std::int64_t kLeastThinkingTokens = 1024;
    if (most <= kLeastThinkingTokens) request.erase("thinking");
    request["model"] = model.model;
    keep_tools(request, is_custom_tool);
    if (!member(request, "context_management").is_object()) return;
    // The other edits have the model summarise, which the reply's usage leaves out.
    Json edits = Json::array();
    for (const Json& edit : list_in(request["context_management"], "edits")) {
      if (text_in(edit, "type").starts_with("clear_")) edits.push_back(edit);
    }
    request["context_management"] = {{"edits", edits}};
  }

  void add_after(Json& messages, std::size_t place, const std::string& text) const override {
    Json& content = messages[place]["content"];
    (content = as_blocks(content)).push_back(text_block(text));
  }

  void read_event(const Json& event, Reply& reply) const override {
    const std::string type = text_in(event, "type");
    const Json& delta = member(event, "delta");
    read_usage(member(type == "message_start" ? member(event, "message") : event, "usage"), reply.usage);
    if (type == "content_block_start")
      read_block(member(event, "content_block"), count_in(event, "index"), reply);
    if (type == "error") reply.error = member(event, "error");
    if (type == "message_stop") reply.is_whole = true;
    read_stop_reason(text_in(delta, "stop_reason"), reply);
    reply.text += text_in(delta, "text");
    reply.hidden_bytes += text_in(delta, "thinking").size();
    if (delta.contains("partial_json"))
      reply.call_at(count_in(event, "index"), "").arguments += text_in(delta, "partial_json");
  }

  Reply read_reply(const Json& body) const override {
    Reply reply;
    for (std::int64_t index = 0; const Json& block : list_in(body, "content"))
      read_block(block, index++, reply);
    read_usage(member(body, "usage"), reply.usage);
    read_stop_reason(text_in(body, "stop_reason"), reply);
    reply.is_whole = member(body, "content").is_array();
    reply.error = member(body, "error");
    return reply;
  }

  Conversation read_request(const Json& request) const override {
    Conversation conversation{.system = text_of(member(request, "system")),
                              .most_output_tokens = count_in(request, "max_tokens")};
    for (const Json& message : list_in(request, "messages")) {
      const Speaker speaker = text_in(message, "role") == "assistant" ? Speaker::assistant : Speaker::user;
      for (const Json& block : as_blocks(member(message, "content"))) {
        const std::string type = text_in(block, "type");
        if (type == "tool_result") {
          conversation.turns.push_back(
              {Speaker::tool, text_of(member(block, "content")), {}, text_in(block, "tool_use_id")});
        } else if (type == "tool_addition") {
          read_tool(member(member(block, "tool"), "definition"), conversation);
        } else if (type == "tool_use") {
          conversation.turn_of(speaker).calls.push_back(
              {text_in(block, "id"), text_in(block, "name"), dump(member(block, "input"))});
        } else if (const std::string text = text_of(Json::array({block})); !text.empty()) {
          add_text(conversation.turn_of(speaker).text, text);
        }
      }
    }
    for (const Json& tool : list_in(request, "tools")) read_tool(tool, conversation);
    return conversation;
  }

  std::string begin(const std::string& id) const override {
    return server_event("message_start", {{"message", empty_message(id)}});
  }

  std::string write_text(const std::string&, const std::string& piece, bool is_first) const override {
    return (is_first ? server_event("content_block_start", {{"index", 0}, {"content_block", text_block("")}})
                     : "") +
           server_event("content_block_delta",
                        {{"index", 0}, {"delta", {{"type", "text_delta"}, {"text", piece}}}});
  }

  std::string finish(const std::string&, const Reply& reply, const Conversation&) const override {
    std::size_t index = 0;
    std::string events = reply.text.empty() ? "" : server_event("content_block_stop", {{"index", index++}});
    for (const ToolCall& call : reply.calls) {
      events += server_event("content_block_start",
                             {{"index", index}, {"content_block", call_block({call.id, call.name})}});
      events += server_event(
          "content_block_delta",
          {{"index", index},
           {"delta", {{"type", "input_json_delta"}, {"partial_json", dump(call_block(call)["input"])}}}});
      events += server_event("content_block_stop", {{"index", index++}});
    }
    return events +
           server_event("message_delta",
                        {{"delta", {{"stop_reason", stop_reason(reply)}, {"stop_sequence", nullptr}}},
                         {"usage", messages_usage(reply.usage)}}) +
           server_event("message_stop", Json::object());
  }

  Json write_reply(const std::string& id, const Reply& reply, const Conversation&) const override {
    Json message = empty_message(id);
    message["content"] = as_blocks(reply.text);
    for (const ToolCall& call : reply.calls) message["content"].push_back(call_block(call));
    message["stop_reason"] = stop_reason(reply);
    message["usage"] = messages_usage(reply.usage);
    return message;
  }

  std::string write_failure(const std::string&, const std::string& message) const override {
    return server_event("error", error_body(message));
  }
};

}  // namespace

const Dialect& messages_dialect() {
  static const Messages dialect;
  return dialect;
}

}  // namespace thermite::agents
