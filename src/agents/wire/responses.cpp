#include <algorithm>

#include "agents/wire/allowed.hpp"
#include "agents/wire/dialect.hpp"

namespace thermite::agents {
namespace {

constexpr const char* kToolSearch = "tool_search";

// The other APIs have no namespaces, so a tool's becomes part of its name.
std::string prefix_of(const std::string& space) {
  if (space == "functions") return {};  // The default one, which a call need not name.
  return space.empty() || space.ends_with("__") ? space : space + "__";
}

ToolCall read_call(const Json& item) {
  if (text_in(item, "type") == "tool_search_call")
    return {text_in(item, "call_id"), kToolSearch, dump(member(item, "arguments"))};
  const bool is_freeform = text_in(item, "type") == "custom_tool_call";
  return {text_in(item, "call_id"), prefix_of(text_in(item, "namespace")) + text_in(item, "name"),
          is_freeform ? dump({{"input", text_in(item, "input")}}) : text_in(item, "arguments")};
}

bool is_call(const Json& item) {
  const std::string type = text_in(item, "type");
  return type == "function_call" || type == "custom_tool_call" || type == "tool_search_call";
}

Json call_item(const ToolCall& call, const std::vector<Tool>& tools) {
  Json item{{"type", "function_call"},
            {"call_id", call.id},
            {"name", call.name},
            {"arguments", call.arguments.empty() ? "{}" : call.arguments}};
  const auto tool = std::ranges::find(tools, call.name, &Tool::name);
  if (tool == tools.end()) return item;
  if (tool->is_search) {
    return {{"type", "tool_search_call"},
            {"call_id", call.id},
            {"execution", "client"},
            {"arguments", parse_object(call.arguments)}};
  }
  if (!tool->space.empty())
    item.update({{"namespace", tool->space}, {"name", call.name.substr(prefix_of(tool->space).size())}});
  if (tool->is_freeform) {
    item.erase("arguments");
    item.update({{"type", "custom_tool_call"}, {"input", text_in(parse_object(call.arguments), "input")}});
  }
  return item;
}

Json text_part(const std::string& text) {
  return {{"type", "output_text"}, {"text", text}, {"annotations", Json::array()}};
}

Json message_item(const std::string& id, Json content, const char* status) {
  return {{"type", "message"},
          {"id", "msg_" + id},
          {"role", "assistant"},
          {"status", status},
          {"content", std::move(content)}};
}

Json said(Speaker speaker, const std::string& text) {
  return {{"type", "message"}, {"role", speaker}, {"content", text}};
}

Json empty_response(const std::string& id, const char* status) {
  return {{"id", id},         {"object", "response"},   {"created_at", 0}, {"model", "thermite"},
          {"status", status}, {"output", Json::array()}};
}

bool is_run_by_the_agent(const Json& tool) {
  const std::string type = text_in(tool, "type");
  return type == "function" || type == "custom" || type == "namespace" ||
         (type == kToolSearch && text_in(tool, "execution") == "client");
}

void read_tools(const Json& parent, const std::string& space, std::vector<Tool>& tools) {
  for (const Json& tool : list_in(parent, "tools")) {
    const std::string type = text_in(tool, "type");
    if (type == "namespace") read_tools(tool, text_in(tool, "name"), tools);
    const std::string name = type == kToolSearch ? type : prefix_of(space) + text_in(tool, "name");
    if (type == "namespace" || !is_run_by_the_agent(tool) || std::ranges::count(tools, name, &Tool::name) > 0)
      continue;
    const Json freeform{{"type", "object"},
                        {"properties", {{"input", {{"type", "string"}}}}},
                        {"required", Json::array({"input"})}};
    tools.push_back({name, text_in(tool, "description"),
                     type == "custom" ? freeform : member(tool, "parameters"), space, type == "custom",
                     type == kToolSearch});
  }
}

// For a model of another API, which gets the tools themselves with its next request.
std::string names_of_found_tools(const Json& output) {
  std::vector<Tool> found;
  read_tools(output, "", found);
  std::string text = found.empty() ? "No tool was found." : "You can now call:";
  for (const Tool& tool : found) text += " " + tool.name;
  return text;
}

void read_item(const Json& item, Reply& reply) {
  if (is_call(item)) reply.calls.push_back(read_call(item));
  if (!text_in(item, "phase").empty()) reply.wanted_back["phase"] = text_in(item, "phase");
}

void read_ending(const Json& response, Reply& reply) {
  reply.error = member(response, "error");
  reply.is_whole = text_in(response, "status") != "failed";
  reply.was_cut = text_in(response, "status") == "incomplete";
  if (text_in(member(response, "incomplete_details"), "reason") == "content_filter")
    reply.broken_by = Break::refusal;
  const Json& usage = member(response, "usage");
  if (!usage.is_object()) return;
  const Json& details = member(usage, "input_tokens_details");
  reply.usage = usage_of_call(count_in(usage, "input_tokens"), count_in(usage, "output_tokens"),
                              count_in(details, "cached_tokens"), count_in(details, "cache_write_tokens"));
}

class Responses : public Dialect {
 public:
  std::string_view path() const override { return "/responses"; }

  Json write_request(const Conversation& conversation) const override {
    Json request{{"stream", true}, {"store", false}, {"max_output_tokens", conversation.most_output_tokens}};
    if (!conversation.system.empty()) request["instructions"] = conversation.system;
    Json& input = request["input"] = Json::array();
    for (const Turn& turn : conversation.turns) {
      if (turn.speaker == Speaker::tool) {
        input.push_back({{"type", "function_call_output"}, {"call_id", turn.call_id}, {"output", turn.text}});
      } else if (!turn.text.empty()) {
        input.push_back(said(turn.speaker, turn.text));
      }
      for (const ToolCall& call : turn.calls) input.push_back(call_item(call, {}));
    }
    for (const Tool& tool : conversation.tools) {
      request["tools"].push_back({{"type", "function"},
                                  {"name", tool.name},
                                  {"description", tool.about},
                                  {"parameters", tool.schema},
                                  {"strict", false}});
    }
    return request;
  }

  void address(Json& request, const ledger::Model& model) const override {
    // Others would reach what was stored under the same key, or run on uncounted.
    static const std::set<std::string> known{"input",
                                             "instructions",
                                             "stream",
                                             "store",
                                             "max_output_tokens",
                                             "tools",
                                             "tool_choice",
                                             "parallel_tool_calls",
                                             "temperature",
                                             "top_p",
                                             "top_logprobs",
                                             "reasoning",
                                             "include",
                                             "text",
                                             "truncation",
                                             "prompt_cache_key",
                                             "client_metadata",
                                             "user"};
    keep_fields(request, known);
    request["max_output_tokens"] = output_limit(count_in(request, "max_output_tokens"), model);
    request["model"] = model.model;
    keep_tools(request, is_run_by_the_agent);
    if (model.key != ledger::KeySource::login) return;
    // As Codex asks a subscription's server.
    request.erase("max_output_tokens");
    request["store"] = false;
  }

  void give_back(Json& request, const KeptFields& kept) const override {
    if (!kept.has_seen("phase")) return;
    Json& input = messages_in(request);
    for (std::size_t i = 0; i < input.size(); ++i) {
      if (text_in(input[i], "role") == "assistant")
        kept.add_to_message(input[i], i + 1 < input.size() ? text_in(input[i + 1], "call_id") : "");
    }
  }

  Json& messages_in(Json& request) const override {
    Json& input = request["input"];
    return input.is_array() ? input : input = Json::array({said(Speaker::user, text_of(input))});
  }

  void add_after(Json& messages, std::size_t place, const std::string& text) const override {
    messages.insert(messages.begin() + static_cast<std::ptrdiff_t>(place) + 1, said(Speaker::user, text));
  }

  void read_event(const Json& event, Reply& reply) const override {
    const std::string type = text_in(event, "type");
    if (type == "response.output_text.delta") {
      reply.text += text_in(event, "delta");
    } else if (type == "response.output_item.done") {
      read_item(member(event, "item"), reply);
    } else if (type == "response.completed" || type == "response.incomplete" || type == "response.failed") {
      read_ending(member(event, "response"), reply);
    } else if (type == "error") {
      reply.error = event.contains("error") ? member(event, "error") : event;
    } else {
      reply.hidden_bytes += text_in(event, "delta").size();
    }
  }

  Reply read_reply(const Json& body) const override {
    Reply reply;
    for (const Json& item : list_in(body, "output")) {
      read_item(item, reply);
      if (text_in(item, "type") == "message") reply.text += text_of(member(item, "content"));
    }
    read_ending(body, reply);
    reply.is_whole = reply.is_whole && member(body, "output").is_array();
    return reply;
  }

  Conversation read_request(const Json& request) const override {
    Conversation conversation{.system = text_in(request, "instructions"),
                              .most_output_tokens = count_in(request, "max_output_tokens")};
    if (member(request, "input").is_string())
      conversation.turns.push_back({Speaker::user, text_in(request, "input")});
    read_tools(request, "", conversation.tools);
    for (const Json& item : list_in(request, "input")) {
      const std::string role = text_in(item, "role");
      read_tools(item, "", conversation.tools);
      if (is_call(item)) {
        conversation.turn_of(Speaker::assistant).calls.push_back(read_call(item));
      } else if (text_in(item, "type") == "tool_search_output") {
        conversation.turns.push_back(
            {Speaker::tool, names_of_found_tools(item), {}, text_in(item, "call_id")});
      } else if (text_in(item, "type").ends_with("call_output")) {
        conversation.turns.push_back(
            {Speaker::tool, text_of(member(item, "output")), {}, text_in(item, "call_id")});
      } else if (role == "system" || role == "developer") {
        add_text(conversation.system, text_of(member(item, "content")));
      } else if (!role.empty()) {
        add_text(conversation.turn_of(role == "assistant" ? Speaker::assistant : Speaker::user).text,
                 text_of(member(item, "content")));
      }
    }
    return conversation;
  }

  std::string begin(const std::string& id) const override {
    return server_event("response.created", {{"response", empty_response(id, "in_progress")}});
  }

  std::string write_text(const std::string& id, const std::string& piece, bool is_first) const override {
    const auto of_part = [&](const char* key, Json value) -> Json {
      return {{"item_id", "msg_" + id}, {"output_index", 0}, {"content_index", 0}, {key, std::move(value)}};
    };
    std::string events;
    if (is_first) {
      events = server_event("response.output_item.added",
                            {{"output_index", 0}, {"item", message_item(id, Json::array(), "in_progress")}}) +
               server_event("response.content_part.added", of_part("part", text_part("")));
    }
    return events + server_event("response.output_text.delta", of_part("delta", piece));
  }

  std::string finish(const std::string& id, const Reply& reply, const Conversation& asked) const override {
    const Json response = write_reply(id, reply, asked);
    std::string events;
    for (std::size_t index = 0; const Json& item : response["output"]) {
      const Json placed{{"output_index", index++}, {"item", item}};
      if (is_call(item)) events += server_event("response.output_item.added", placed);
      events += server_event("response.output_item.done", placed);
    }
    return events + server_event(reply.was_cut ? "response.incomplete" : "response.completed",
                                 {{"response", response}});
  }

  Json write_reply(const std::string& id, const Reply& reply, const Conversation& asked) const override {
    Json response = empty_response(id, reply.was_cut ? "incomplete" : "completed");
    if (reply.was_cut) response["incomplete_details"] = {{"reason", "max_output_tokens"}};
    if (!reply.text.empty())
      response["output"].push_back(message_item(id, Json::array({text_part(reply.text)}), "completed"));
    for (const ToolCall& call : reply.calls)
      response["output"]
          .emplace_back(call_item(call, asked.tools))
          .update({{"id", "fc_" + call.id}, {"status", "completed"}});
    const ledger::Usage& usage = reply.usage;
    response["usage"] = {{"input_tokens", usage.tokens() - usage.output},
                         {"input_tokens_details", {{"cached_tokens", usage.cache_read}}},
                         {"output_tokens", usage.output},
                         {"output_tokens_details", {{"reasoning_tokens", 0}}},
                         {"total_tokens", usage.tokens()}};
    return response;
  }

  std::string write_failure(const std::string& id, const std::string& message) const override {
    Json response = empty_response(id, "failed");
    response["error"] = {{"code", "invalid_prompt"}, {"message", message}};
    return server_event("response.failed", {{"response", response}});
  }
};

}  // namespace

const Dialect& responses_dialect() {
  static const Responses dialect;
  return dialect;
}

}  // namespace thermite::agents
