#include "agents/builtin/agent.hpp"

#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>

#include "agents/session/codes.hpp"
#include "agents/wire/dialect.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "http/client.hpp"

namespace thermite::agents {
namespace {

constexpr int kMostTurns = 300;
constexpr int kMostReminders = 2;
constexpr int kMostShrinks = 3;
constexpr std::size_t kMostResultBytes = 24 * kKiB;
constexpr std::size_t kShortenedBytes = 200;
constexpr const char* kSystem =
    "You are a careful engineer, at work alone in a sandbox. Nobody can answer questions. Act by calling "
    "tools, and look before you edit.";

std::size_t size_of(const Conversation& conversation) {
  return dump(chat_dialect().write_request(conversation)).size();
}

http::Response post(const std::string& url, const Json& body) {
  return http::send(
      {"POST", url, {{"Content-Type", "application/json"}, {"Accept", "application/json"}}, dump(body)},
      {.silence_seconds = 0});
}

// Whatever follows it. Null if there is none.
Json object_at_start(std::string_view text) {
  rapidjson::MemoryStream bytes(text.data(), text.size());
  rapidjson::BaseReaderHandler<> ignore;
  rapidjson::Reader().Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseStopWhenDoneFlag>(bytes,
                                                                                                ignore);
  return parse_object(text.substr(0, bytes.Tell()));
}

class Agent {
 public:
  Agent(const AgentSettings& settings, const std::string& brief)
      : settings_(settings),
        room_(kBytesPerToken * settings.context_tokens * 3 / 4),
        conversation_{kSystem, {{Speaker::user, brief}}, local_tools()} {
    for (const Json tools = call_mcp("tools/list", Json::object());
         const Json& tool : list_in(tools, "tools"))
      conversation_.tools.push_back(
          {text_in(tool, "name"), text_in(tool, "description"), member(tool, "inputSchema")});
  }

  std::string run() {
    for (int turn = 0, reminders = 0; turn < kMostTurns; ++turn) {
      Reply reply = ask();
      if (const auto call =
              reply.calls.empty() ? find_call_in_text(reply.text, conversation_.tools) : std::nullopt)
        reply.calls = {*call};
      conversation_.turns.push_back({Speaker::assistant,
                                     reply.text.empty() && reply.calls.empty() ? "(nothing)" : reply.text,
                                     reply.calls});
      reminders = reply.calls.empty() ? reminders + 1 : 0;
      if (reminders > kMostReminders) return "it stopped calling tools, and said: " + one_line(reply.text);
      if (reminders > 0)
        conversation_.turns.push_back(
            {Speaker::user, "Only tool calls have an effect. Go on with your task by calling a tool."});
      // Servers refuse a history with arguments that are no JSON.
      for (ToolCall& call : conversation_.turns.back().calls) {
        if (parse_object(call.arguments).is_null()) call.arguments = "{}";
      }
      for (const ToolCall& call : reply.calls) {
        const std::string result = use(call);
        if (is_done_) return {};
        conversation_.turns.push_back({Speaker::tool, result.empty() ? "(no output)" : result, {}, call.id});
      }
    }
    throw Error("it had not finished after {} turns", kMostTurns);
  }

 private:
  Json call_mcp(const char* method, const Json& parameters) try {
    const http::Response response =
        post(settings_.mcp_url, {{"jsonrpc", "2.0"}, {"id", 1}, {"method", method}, {"params", parameters}});
    is_done_ = !http::find_field(response.headers, kOutcomeHeader).empty();
    const Json answer = parse_object(response.body);
    if (!answer.contains("result"))
      throw Error("Thermite's MCP server refused: {}", text_in(member(answer, "error"), "message"));
    return member(answer, "result");
  } catch (const http::Unreachable& failure) {
    throw Error("Thermite's MCP server cannot be reached: {}", failure.what());
  }

  // Without a stream, the gateway can retry a reply that breaks off.
  Reply ask() {
    for (int shrinks = 0;; ++shrinks) {
      fit_conversation(conversation_, room_);
      Json request = chat_dialect().write_request(conversation_);
      request["stream"] = false;
      const http::Response response = post(settings_.model_url + "/chat/completions", request);
      const Json body = parse_object(response.body);
      if (response.status == 200) return chat_dialect().read_reply(body);
      const std::string complaint = text_in(member(body, "error"), "message") + text_in(body, "detail");
      const bool is_too_long =
          response.status == 413 || text_in(member(body, "error"), "code") == kTooLongCode;
      if (!is_too_long || shrinks == kMostShrinks || conversation_.turns.size() == 1)
        throw Error("its model refused: {}", one_line(complaint, 300));
      room_ = std::min(room_, size_of(conversation_)) * 2 / 3;
    }
  }

  std::string use(const ToolCall& call) try {
    const Json arguments = trim(call.arguments).empty() ? Json::object() : parse_object(call.arguments);
    if (arguments.is_null())
      throw BadInput("the arguments are not a JSON object; perhaps they were too long, and cut");
    const std::size_t most_bytes = std::clamp(room_ / 6, kKiB, kMostResultBytes);
    if (std::ranges::count(local_tools(), call.name, &Tool::name) > 0)
      return use_local_tool(call.name, arguments, most_bytes);
    const Json result = call_mcp("tools/call", {{"name", call.name}, {"arguments", arguments}});
    const std::string text = text_of(member(result, "content"));
    if (member(result, "isError") == true) throw BadInput("{}", text);
    return text.substr(0, most_bytes);
  } catch (const std::exception& failure) {
    return fmt::format("Error: {}", failure.what());
  }

  const AgentSettings& settings_;
  std::size_t room_;
  Conversation conversation_;
  bool is_done_ = false;
};

}  // namespace

std::optional<ToolCall> find_call_in_text(std::string_view text, const std::vector<Tool>& tools) {
  constexpr int kMostObjectsTried = 200;
  std::size_t start = text.find('{');
  for (int tried = 0; start != std::string_view::npos && tried < kMostObjectsTried;
       ++tried, start = text.find('{', start + 1)) {
    const Json object = object_at_start(text.substr(start));
    const Json& arguments = member(object, object.contains("arguments") ? "arguments" : "parameters");
    if (arguments.is_object() && std::ranges::count(tools, text_in(object, "name"), &Tool::name) > 0)
      return ToolCall{"call_" + random_hex(8), text_in(object, "name"), dump(arguments)};
  }
  return std::nullopt;
}

void fit_conversation(Conversation& conversation, std::size_t most_bytes) {
  std::size_t size = size_of(conversation);
  if (size <= most_bytes) return;
  // Well below the limit, so that the provider's cache of the rest lasts for many turns.
  const std::size_t wanted = most_bytes * 2 / 3;
  std::vector<Turn>& turns = conversation.turns;
  const auto shorten = [&](Turn& turn) {
    if (turn.text.size() <= 2 * kShortenedBytes) return;
    size -= std::min(size, turn.text.size() - kShortenedBytes);
    turn.text = printable(turn.text.substr(0, kShortenedBytes)) + " [cut to save room]";
  };
  for (std::size_t i = 1; i + 1 < turns.size() && size > wanted; ++i) shorten(turns[i]);
  // Then whole exchanges go, since a result must never lose its call.
  while (size_of(conversation) > wanted && turns.size() > 2) {
    const auto next = std::ranges::find(turns.begin() + 2, turns.end(), Speaker::assistant, &Turn::speaker);
    if (next == turns.end()) break;
    turns.erase(turns.begin() + 1, next);
  }
  if (turns.size() > 1 && size_of(conversation) > most_bytes) shorten(turns.back());
}

std::string run_builtin_agent(const AgentSettings& settings, const std::string& brief) {
  return Agent(settings, brief).run();
}

}  // namespace thermite::agents
