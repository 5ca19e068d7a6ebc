// Ollama's own API. Its imitation of OpenAI's cannot set the context, and drops the oldest messages without a
// word when they do not fit.

#include "agents/wire/dialect.hpp"

namespace thermite::agents {
namespace {

class Ollama : public ModelDialect {
 public:
  std::string url_at(const std::string& base) const override {
    return base.substr(0, base.size() - (base.ends_with("/v1") ? 3 : 0)) + "/api/chat";
  }

  Json write_request(const Conversation& conversation) const override {
    Json request = chat_dialect().write_request(conversation);
    request.erase("max_tokens");
    request["options"]["num_predict"] = conversation.most_output_tokens;
    std::map<std::string, std::string> names;
    for (Json& message : request["messages"]) {
      if (message.contains("tool_call_id")) message["tool_name"] = names[text_in(message, "tool_call_id")];
      if (!message.contains("tool_calls")) continue;
      for (Json& call : message["tool_calls"]) {
        Json& function = call["function"];
        names[text_in(call, "id")] = text_in(function, "name");
        const Json arguments = parse_object(text_in(function, "arguments"));
        function["arguments"] = arguments.is_null() ? Json::object() : arguments;
      }
    }
    return request;
  }

  void address(Json& request, const ledger::Model& model) const override {
    const std::int64_t most = output_limit(count_in(member(request, "options"), "num_predict"), model);
    request.update({{"model", model.model},
                    {"truncate", false},
                    {"shift", false},
                    {"options", {{"num_ctx", model.context_tokens}, {"num_predict", most}}}});
  }

  void give_back(Json& request, const KeptFields& kept) const override {
    for (Json& message : messages_in(request)) {
      const Json& calls = list_in(message, "tool_calls");
      if (text_in(message, "role") == "assistant")
        kept.add_to_message(message, calls.empty() ? "" : text_in(calls[0], "id"));
    }
  }

  bool streams_lines() const override { return true; }

  void read_event(const Json& event, Reply& reply) const override {
    if (event.contains("error")) reply.error = member(event, "error");
    const Json& message = member(event, "message");
    reply.text += text_in(message, "content");
    if (const std::string thinking = text_in(message, "thinking"); !thinking.empty()) {
      reply.hidden_bytes += thinking.size();
      reply.want_back("thinking", thinking);
    }
    for (const Json& given : list_in(message, "tool_calls")) {
      ToolCall& call = reply.call_at(std::ssize(reply.calls), text_in(given, "id"));
      call.name = text_in(member(given, "function"), "name");
      call.arguments = dump(member(member(given, "function"), "arguments"));
    }
    if (member(event, "done") != true) return;
    reply.is_whole = true;
    reply.was_cut = text_in(event, "done_reason") == "length";
    reply.usage = usage_of_call(count_in(event, "prompt_eval_count"), count_in(event, "eval_count"), 0, 0);
  }

  Reply read_reply(const Json& body) const override {
    Reply reply;
    read_event(body, reply);
    return reply;
  }
};

}  // namespace

const ModelDialect& ollama_dialect() {
  static const Ollama dialect;
  return dialect;
}

}  // namespace thermite::agents
