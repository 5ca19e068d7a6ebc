#include "serving/answers.hpp"

#include "base/clock.hpp"
#include "base/hash.hpp"
#include "http/openai.hpp"

namespace thermite::serving {
namespace {

constexpr double kLookSeconds = 0.05;  // Whether the client is still there.
// Each write wakes threads of three processes on the CPUs that decode, so fast tokens go out in groups.
constexpr double kLeastSecondsBetweenWrites = 0.03;
constexpr double kKeepAliveSeconds = 10;

Json usage_of(const Outcome& outcome) {
  return {{"prompt_tokens", outcome.prompt_tokens},
          {"completion_tokens", outcome.tokens},
          {"total_tokens", outcome.prompt_tokens + outcome.tokens},
          {"prompt_tokens_details", {{"cached_tokens", outcome.cached_tokens}}},
          {"completion_tokens_details", {{"reasoning_tokens", outcome.reasoning_tokens}}}};
}

// Only what it has. In a stream, `calls_before` counts the calls so far.
Json message_of(const Said& said, std::size_t* calls_before = nullptr) {
  Json message = Json::object();
  if (!said.reasoning.empty()) message["reasoning_content"] = said.reasoning;
  if (!said.content.empty()) message["content"] = said.content;
  for (const Call& call : said.calls) {
    // Mistral's templates take only ids of nine letters and digits.
    Json& written = message["tool_calls"].emplace_back(
        Json{{"id", random_hex(9).substr(0, 9)},
             {"type", "function"},
             {"function", {{"name", call.name}, {"arguments", call.arguments}}}});
    if (calls_before != nullptr) written["index"] = (*calls_before)++;
  }
  return message;
}

Json with_choice(Json answer, const char* part, Json message, Json finish = {}) {
  answer["choices"].push_back({{"index", 0},
                               {part, std::move(message)},
                               {"logprobs", nullptr},
                               {"finish_reason", std::move(finish)}});
  return answer;
}

void send_whole(Completion& completion, Json answer, http::Responder& responder) {
  Said whole;
  Completion::News news;
  while (!news.outcome) {
    responder.pause(0);
    completion.await_end(kLookSeconds);
    news = completion.take_news();
    for (const Said& piece : news.pieces) whole += piece;
  }
  if (!news.outcome->refusal.empty()) return responder.send(http::openai_error(400, news.outcome->refusal));
  Json message{
      {"role", "assistant"}, {"content", whole.calls.empty() ? Json("") : Json()}, {"refusal", nullptr}};
  message.update(message_of(whole));
  answer.update({{"object", "chat.completion"}, {"usage", usage_of(*news.outcome)}});
  responder.send({200,
                  {{"Content-Type", "application/json"}},
                  dump(with_choice(answer, "message", message, name_of(news.outcome->finish)))});
}

std::string event_of(const Json& data) { return "data: " + dump(data) + "\n\n"; }

std::string last_events(const Json& chunk, const Outcome& outcome, bool with_usage) {
  if (!outcome.refusal.empty()) return "data: " + http::openai_error(400, outcome.refusal).body + "\n\n";
  Json totals = chunk;
  totals["usage"] = usage_of(outcome);
  return event_of(with_choice(chunk, "delta", Json::object(), name_of(outcome.finish))) +
         (with_usage ? event_of(totals) : "") + "data: [DONE]\n\n";
}

void send_stream(Completion& completion, const Json& chunk, bool with_usage, http::Responder& responder) {
  responder.begin("text/event-stream");
  responder.write(event_of(with_choice(chunk, "delta", {{"role", "assistant"}, {"content", ""}})));
  std::size_t calls = 0;
  for (Stopwatch quiet;;) {
    responder.pause(0);
    completion.await_news(kLookSeconds);
    const Completion::News news = completion.take_news();
    std::string events;
    for (const Said& piece : news.pieces)
      events += event_of(with_choice(chunk, "delta", message_of(piece, &calls)));
    if (news.outcome) {
      responder.write(events + last_events(chunk, *news.outcome, with_usage));
      return responder.end();
    }
    if (events.empty() && quiet.seconds() < kKeepAliveSeconds) continue;
    responder.write(events.empty() ? ": working\n\n" : events);
    quiet = {};
    completion.await_end(kLeastSecondsBetweenWrites);
  }
}

}  // namespace

void send_answer(Completion& completion, const ReplyOptions& options, const std::string& model,
                 http::Responder& responder) {
  const Json answer{{"id", "chatcmpl-" + random_hex(12)},
                    {"object", "chat.completion.chunk"},
                    {"created", system_clock().now_ms() / 1000},
                    {"model", model},
                    {"choices", Json::array()}};
  options.streams ? send_stream(completion, answer, options.streams_usage, responder)
                  : send_whole(completion, answer, responder);
}

}  // namespace thermite::serving
