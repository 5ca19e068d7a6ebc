#include "agents/wire/allowed.hpp"
#include "agents/wire/dialect.hpp"
#include "http/client.hpp"

namespace thermite::agents {
namespace {

Json write_calls(const std::vector<ToolCall>& calls) {
  Json list = Json::array();
  for (const ToolCall& call : calls) {
    list.push_back({{"id", call.id},
                    {"type", "function"},
                    {"function", {{"name", call.name}, {"arguments", call.arguments}}}});
  }
  return list;
}

Json write_message(const std::string& role, const std::string& text) {
  return {{"role", role}, {"content", text}};
}

Json chat_usage(const ledger::Usage& usage) {
  return {{"prompt_tokens", usage.tokens() - usage.output},
          {"completion_tokens", usage.output},
          {"total_tokens", usage.tokens()},
          {"prompt_tokens_details", {{"cached_tokens", usage.cache_read}}}};
}

const char* finish_reason(const Reply& reply) {
  if (reply.was_cut) return "length";
  return reply.calls.empty() ? "stop" : "tool_calls";
}

Json chunk(const std::string& id, Json delta, Json reason = {}) {
  return {{"id", id},
          {"object", "chat.completion.chunk"},
          {"created", 0},
          {"model", "thermite"},
          {"choices",
           Json::array({{{"index", 0}, {"delta", std::move(delta)}, {"finish_reason", std::move(reason)}}})}};
}

std::string arguments_in(const Json& function) {
  const Json& arguments = member(function, "arguments");
  return arguments.is_object() ? dump(arguments) : text_in(function, "arguments");
}

// OpenRouter streams a text or a summary in pieces, and wants it back whole.
void add_reasoning_detail(Json& details, const Json& piece) {
  const std::string type = text_in(piece, "type");
  const char* key = type == "reasoning.summary" ? "summary" : "text";
  if (details.empty() || !piece.is_object() || (type != "reasoning.text" && type != "reasoning.summary") ||
      text_in(details.back(), "type") != type ||
      count_in(details.back(), "index") != count_in(piece, "index"))
    return details.push_back(piece);
  Json& whole = details.back();
  whole[key] = text_in(whole, key) + text_in(piece, key);
  for (const auto& field : piece.items()) {
    if (const Json& known = whole[field.key()]; known.is_null() || known == Json(""))
      whole[field.key()] = field.value();
  }
}

void read_reasoning(const Json& message, Reply& reply) {
  if (message.contains("reasoning_content"))
    reply.want_back("reasoning_content", text_in(message, "reasoning_content"));
  for (const Json& piece : list_in(message, "reasoning_details"))
    add_reasoning_detail(reply.wanted_back["reasoning_details"], piece);
  reply.hidden_bytes += text_in(message, "reasoning_content").size() + text_in(message, "reasoning").size();
}

// Claude caches only where it is asked to, also behind a router.
void ask_for_caching(Json& messages) {
  const auto has_mark = [](const Json& message) {
    return std::ranges::any_of(list_in(message, "content"),
                               [](const Json& part) { return part.contains("cache_control"); });
  };
  if (messages.empty() || std::ranges::any_of(messages, has_mark)) return;
  for (Json* message : {&messages.front(), &messages.back()}) {
    if (text_of(member(*message, "content")).empty()) continue;
    Json& content = (*message)["content"];
    if (content.is_string()) content = Json::array({{{"type", "text"}, {"text", content}}});
    if (content.back().is_object()) content.back()["cache_control"] = {{"type", "ephemeral"}};
  }
}

// DeepSeek refuses a message of its own without this field, even one in which it did not reason.
void add_empty_reasoning(Json& messages) {
  for (Json& message : messages) {
    if (text_in(message, "role") == "assistant") message.emplace("reasoning_content", "");
  }
}

// `part` is "delta" in a stream, and otherwise "message".
void read_choices(const Json& body, const char* part, Reply& reply) {
  if (const Json& error = member(body, "error"); !error.is_null()) reply.error = error;
  for (const Json& choice : list_in(body, "choices")) {
    const Json& message = member(choice, part);
    reply.text += text_of(member(message, "content"));
    read_reasoning(message, reply);
    for (std::int64_t position = 0; const Json& piece : list_in(message, "tool_calls")) {
      ToolCall& call = reply.call_at(piece.contains("index") ? count_in(piece, "index") : position++,
                                     text_in(piece, "id"));
      if (call.name.empty()) call.name = text_in(member(piece, "function"), "name");
      if (piece.contains("extra_content")) reply.signatures[call.id] = member(piece, "extra_content");
      call.arguments += arguments_in(member(piece, "function"));
    }
    if (const std::string reason = text_in(choice, "finish_reason"); !reason.empty()) {
      reply.is_whole = true;
      reply.was_cut = reason == "length";
      if (reason == "content_filter") reply.broken_by = Break::refusal;
    }
  }
  if (const Json& usage = member(body, "usage"); usage.is_object()) {
    const Json& details = member(usage, "prompt_tokens_details");
    const std::int64_t read =
        std::max(count_in(details, "cached_tokens"), count_in(usage, "prompt_cache_hit_tokens"));
    // Some leave reasoning out of the completion, though not out of the total or the bill.
    const std::int64_t output = std::max(count_in(usage, "completion_tokens"),
                                         count_in(usage, "total_tokens") - count_in(usage, "prompt_tokens"));
    reply.usage = usage_of_call(count_in(usage, "prompt_tokens"), output, read,
                                count_in(details, "cache_write_tokens"));
  }
}

class Chat : public Dialect {
 public:
  std::string_view path() const override { return "/chat/completions"; }

  Json write_request(const Conversation& conversation) const override {
    Json request{{"stream", true}, {"max_tokens", conversation.most_output_tokens}};
    Json& messages = request["messages"] = Json::array();
    if (!conversation.system.empty()) messages.push_back(write_message("system", conversation.system));
    for (const Turn& turn : conversation.turns) {
      Json& message = messages.emplace_back(write_message(name_of(turn.speaker), turn.text));
      if (turn.speaker == Speaker::tool) message["tool_call_id"] = turn.call_id;
      if (!turn.calls.empty()) message["tool_calls"] = write_calls(turn.calls);
    }
    for (const Tool& tool : conversation.tools) {
      request["tools"].push_back(
          {{"type", "function"},
           {"function", {{"name", tool.name}, {"description", tool.about}, {"parameters", tool.schema}}}});
    }
    return request;
  }

  void address(Json& request, const ledger::Model& model) const override {
    const std::int64_t asked =
        std::max(count_in(request, "max_tokens"), count_in(request, "max_completion_tokens"));
    // OpenAI's, and then those by which other servers choose how to sample and to reason.
    static const std::set<std::string> known{"messages",
                                             "stream",
                                             "tools",
                                             "tool_choice",
                                             "parallel_tool_calls",
                                             "functions",
                                             "function_call",
                                             "temperature",
                                             "top_p",
                                             "stop",
                                             "seed",
                                             "frequency_penalty",
                                             "presence_penalty",
                                             "logit_bias",
                                             "logprobs",
                                             "top_logprobs",
                                             "response_format",
                                             "reasoning_effort",
                                             "verbosity",
                                             "prompt_cache_key",
                                             "user",
                                             "top_k",
                                             "min_p",
                                             "typical_p",
                                             "repeat_penalty",
                                             "repetition_penalty",
                                             "grammar",
                                             "json_schema",
                                             "cache_prompt",
                                             "cache_control",
                                             "chat_template_kwargs",
                                             "reasoning",
                                             "reasoning_format",
                                             "thinking",
                                             "enable_thinking"};
    keep_fields(request, known);
    // OpenAI's newer models refuse the old name, and some other servers ignore the new one.
    request[http::host_of(model.url) == "api.openai.com" ? "max_completion_tokens" : "max_tokens"] =
        output_limit(asked, model);
    request["model"] = model.model;
    if (member(request, "stream") == true) request["stream_options"] = {{"include_usage", true}};
    keep_tools(request, [](const Json& tool) { return text_in(tool, "type") == "function"; });
    Json& messages = messages_in(request);
    // A client that does not know where it is connected may use this role, which most chat templates lack.
    if (!messages.empty() && text_in(messages[0], "role") == "developer") messages[0]["role"] = "system";
    if (model.model.find("anthropic/") != std::string::npos && !request.contains("cache_control"))
      ask_for_caching(messages);
    if (http::host_of(model.url) == "api.deepseek.com") add_empty_reasoning(messages);
  }

  void give_back(Json& request, const KeptFields& kept) const override {
    for (Json& message : messages_in(request)) {
      if (text_in(message, "role") != "assistant") continue;
      const Json& calls = list_in(message, "tool_calls");
      kept.add_to_message(message, calls.empty() ? "" : text_in(calls[0], "id"));
      if (calls.empty()) continue;
      for (Json& call : message["tool_calls"]) {
        if (const Json signature = kept.signature_of(text_in(call, "id")); !signature.is_null())
          call["extra_content"] = signature;
      }
    }
    if (kept.has_seen("reasoning_content")) add_empty_reasoning(messages_in(request));
  }

  void read_event(const Json& event, Reply& reply) const override { read_choices(event, "delta", reply); }

  Reply read_reply(const Json& body) const override {
    Reply reply;
    read_choices(body, "message", reply);
    reply.is_whole = !list_in(body, "choices").empty();
    return reply;
  }

  Conversation read_request(const Json& request) const override {
    Conversation conversation{.most_output_tokens = std::max(count_in(request, "max_tokens"),
                                                             count_in(request, "max_completion_tokens"))};
    for (const Json& message : list_in(request, "messages")) {
      const std::string role = text_in(message, "role");
      const std::string text = text_of(member(message, "content"));
      if (role == "system" || role == "developer") {
        add_text(conversation.system, text);
      } else if (role == "tool") {
        conversation.turns.push_back({Speaker::tool, text, {}, text_in(message, "tool_call_id")});
      } else {
        Turn& turn = conversation.turn_of(role == "assistant" ? Speaker::assistant : Speaker::user);
        add_text(turn.text, text);
        for (const Json& call : list_in(message, "tool_calls"))
          turn.calls.push_back({text_in(call, "id"), text_in(member(call, "function"), "name"),
                                arguments_in(member(call, "function"))});
      }
    }
    for (const Json& tool : list_in(request, "tools")) {
      const Json& function = member(tool, "function");
      if (function.is_object())
        conversation.tools.push_back(
            {text_in(function, "name"), text_in(function, "description"), member(function, "parameters")});
    }
    return conversation;
  }

  std::string begin(const std::string& id) const override {
    return server_event("", chunk(id, write_message("assistant", "")));
  }

  std::string write_text(const std::string& id, const std::string& piece, bool) const override {
    return server_event("", chunk(id, {{"content", piece}}));
  }

  std::string finish(const std::string& id, const Reply& reply, const Conversation&) const override {
    Json calls = write_calls(reply.calls);
    for (std::size_t i = 0; i < calls.size(); ++i) calls[i]["index"] = i;
    Json last = chunk(id, Json::object(), finish_reason(reply));
    last["usage"] = chat_usage(reply.usage);
    return (calls.empty() ? "" : server_event("", chunk(id, {{"tool_calls", calls}}))) +
           server_event("", last) + "data: [DONE]\n\n";
  }

  Json write_reply(const std::string& id, const Reply& reply, const Conversation&) const override {
    Json message = write_message("assistant", reply.text);
    if (reply.wanted_back.contains("reasoning_content"))
      message["reasoning_content"] = reply.wanted_back["reasoning_content"];
    if (!reply.calls.empty()) message["tool_calls"] = write_calls(reply.calls);
    return {{"id", id},
            {"object", "chat.completion"},
            {"created", 0},
            {"model", "thermite"},
            {"usage", chat_usage(reply.usage)},
            {"choices",
             Json::array({{{"index", 0}, {"message", message}, {"finish_reason", finish_reason(reply)}}})}};
  }

  std::string write_failure(const std::string&, const std::string& message) const override {
    return server_event("", error_body(message));
  }
};

}  // namespace

const Dialect& chat_dialect() {
  static const Chat dialect;
  return dialect;
}

}  // namespace thermite::agents
