#include "agents/session/provider.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "http/client.hpp"

namespace thermite::agents {
namespace {

constexpr std::size_t kUsualBytesPerToken = 4;
constexpr std::size_t kMostReplyBytes = 8 * kMiB;

http::Fields headers_for(const ModelCall& call) {
  http::Fields headers{{"Content-Type", "application/json"}, {"Expect", ""}};
  for (const auto& [name, value] : call.headers) {
    const std::string lower = lowered(name);
    const auto is_kind = [&](std::string_view prefix) { return lower.starts_with(prefix); };
    if (std::ranges::any_of(
            std::array{"anthropic-beta", "anthropic-version", "openai-beta", "user-agent", "originator",
                       "session", "conversation", "x-session", "x-client-request-id", "x-claude-code-session",
                       "x-app", "x-openai-internal-codex-responses-lite"},
            is_kind))
      headers.emplace_back(name, value);
  }
  const bool is_messages = call.model.api == ModelApi::messages;
  if (is_messages && http::find_field(headers, "anthropic-version").empty())
    headers.emplace_back("anthropic-version", "2023-06-01");
  if (call.key.empty()) return headers;
  headers.insert(headers.end(), call.login_headers.begin(), call.login_headers.end());
  const bool is_login = call.model.key == KeySource::login;
  // Others who offer Anthropic's API differ in which of the two they read.
  if (is_messages && !is_login) headers.emplace_back("x-api-key", call.key);
  if (is_login || http::host_of(call.model.url) != "api.anthropic.com")
    headers.emplace_back("Authorization", "Bearer " + call.key);
  return headers;
}

std::optional<std::int64_t> retry_after_ms(const http::Fields& headers) {
  const auto bounded = [](double ms) { return static_cast<std::int64_t>(ms >= 0 ? std::min(ms, 1e12) : 0); };
  if (const auto ms = parse_number(http::find_field(headers, "retry-after-ms"))) return bounded(*ms);
  const std::string after(http::find_field(headers, "Retry-After"));
  if (const auto seconds = parse_number(after)) return bounded(1000 * *seconds);
  const std::optional<std::int64_t> date = http::parse_date(after);
  return date ? std::optional(*date - system_clock().now_ms()) : std::nullopt;
}

// For an error within a stream, whose status was 200.
int status_of(const Json& error) {
  if (const std::int64_t code = count_in(error, "code"); code >= 400 && code < 600)
    return static_cast<int>(code);
  const std::string kind = text_in(error, "type") + " " + text_in(error, "code");
  const auto names = [&](const char* word) { return kind.find(word) != std::string::npos; };
  if (names("rate_limit") || names("insufficient_quota")) return 429;
  return names("invalid_") || names("context_") ? 400 : 500;
}

// The only place that reads a provider's words, since Anthropic, vLLM and others have no code for these.
ErrorCause cause_of(int status, const Json& error, std::string_view words) {
  const auto is = [&](const char* kind) {
    return text_in(error, "code") == kind || text_in(error, "type") == kind;
  };
  const std::string lower = lowered(words);
  const auto mentions = [&](const char* word) { return lower.find(word) != std::string::npos; };
  // OpenRouter holds back credit for requests in flight, and frees it as they end.
  if (status == 402 && (dump(error) + lower).find("in_flight_budget_exhausted") != std::string::npos)
    return ErrorCause::busy;
  if (status == 402 || is("insufficient_quota") ||
      text_in(member(error, "details"), "error_code").ends_with("spend_limit_reached"))
    return ErrorCause::no_credit;
  if (status == 413 || is("context_length_exceeded") || is("exceed_context_size_error"))
    return ErrorCause::too_long;
  if (status == 400 &&
      (lower.starts_with("your credit balance") || lower.starts_with("you have reached your specified")))
    return ErrorCause::no_credit;
  if (status == 401 ||
      (status == 400 && (lower.starts_with("api key not valid") || lower.starts_with("api key expired") ||
                         lower.starts_with("please pass a valid api key"))))
    return ErrorCause::bad_key;
  return mentions("context") || mentions("too long") ? ErrorCause::too_long : ErrorCause::other;
}

// Gemini puts it in a list.
Json error_in(const std::string& body) {
  const Json wrapped = member(parse_object(fmt::format(R"({{"body": {}}})", body)), "body");
  const Json& first = wrapped.is_array() && !wrapped.empty() ? wrapped[0] : wrapped;
  return first.contains("error") ? member(first, "error") : first;
}

std::string message_of(const Json& error) {
  return error.is_string() ? error.get<std::string>() : text_in(error, "message");
}

void classify(Answer& answer, int status, const Json& error, const std::string& words,
              const http::Fields& headers) {
  answer.complaint = message_of(error).empty() ? words : message_of(error);
  // OpenRouter says only that its provider failed, and quotes the cause here.
  if (const Json& raw = member(member(error, "metadata"), "raw"); !raw.is_null()) {
    const std::string quoted = raw.is_string() ? raw.get<std::string>() : dump(raw);
    const std::string cause = message_of(error_in(quoted));
    answer.complaint += ": " + (cause.empty() ? quoted : cause);
  }
  const std::string said = fmt::format("({}: {})", status, answer.complaint.substr(0, 16 * kKiB));
  answer.cause = cause_of(status, error, answer.complaint);
  if (answer.cause == ErrorCause::no_credit) {
    answer.fault = {FaultKind::refusal, "has no credit left " + said};
  } else if (answer.cause == ErrorCause::bad_key || status == 403) {
    answer.fault = {FaultKind::refusal, "refuses its key " + said};
  } else if (status == 404 || status == 405 || status < 400) {
    answer.fault = {FaultKind::refusal, "is not at its url, or under that name " + said};
  } else if (status == 429 || answer.cause == ErrorCause::busy) {
    answer.fault = {FaultKind::rate_limit, "is at its rate limit " + said, retry_after_ms(headers)};
  } else if (status >= 500 || status == 408 || status == 409) {
    answer.fault = {FaultKind::outage, "failed " + said, retry_after_ms(headers)};
  } else {
    answer.rejection = status;
  }
}

// Takes a successful answer's bytes, be they a stream or one object.
class ReplyReader {
 public:
  ReplyReader(const ModelCall& call, Answer& answer)
      : call_(call), answer_(answer), dialect_(dialect_of(call.model)) {}

  void take(std::string_view bytes) {
    if (dialect_.streams_lines()) {
      take_events((std::exchange(is_stream_, true) ? "" : "data: ") + replace_all(bytes, "\n", "\n\ndata: "));
    } else if (!is_stream_) {
      answer_.body += bytes;
      if (trim(answer_.body).empty()) return;
      is_stream_ = !trim(answer_.body).starts_with('{');
      if (*is_stream_) take_events(std::exchange(answer_.body, {}));
    } else if (*is_stream_) {
      take_events(bytes);
    } else {
      answer_.body += bytes;
      silence_ = {};
    }
    if (answer_.body.size() + answer_.reply.bytes() > kMostReplyBytes)
      throw Error("its reply is larger than 8 MiB");
  }

  void end() {
    if (is_stream_ == true) return take_events("\n\n");
    answer_.reply = dialect_.read_reply(parse_object(answer_.body));
  }

  bool has_begun() const { return is_stream_.has_value(); }
  // A served model may be waiting for its device, and the daemon watches its process.
  bool is_silent() const {
    return !call_.model.is_served() && silence_.seconds() > static_cast<double>(call_.model.silence_seconds);
  }

 private:
  void take_events(std::string_view bytes) {
    events_.add(bytes, [&](std::string_view whole, const std::string& data) {
      Reply& reply = answer_.reply;
      if (data.empty() || !reply.error.is_null()) return;
      const std::size_t before = reply.bytes();
      dialect_.read_event(parse_object(data), reply);
      // Comments, pings and empty pieces are keep-alives.
      if (reply.bytes() != before) silence_ = {};
      if (reply.error.is_null()) call_.on_event(whole, reply);
    });
  }

  const ModelCall& call_;
  Answer& answer_;
  const ModelDialect& dialect_;
  http::EventReader events_;
  std::optional<bool> is_stream_;
  Stopwatch silence_;
};

void estimate_usage(Reply& reply, std::size_t request_bytes) {
  ledger::Usage& usage = reply.usage;
  const auto tokens = [](std::size_t bytes) {
    return static_cast<std::int64_t>((bytes + kUsualBytesPerToken - 1) / kUsualBytesPerToken);
  };
  if (usage.tokens() == usage.output) usage.input = tokens(request_bytes);
  if (usage.output == 0 || !reply.is_whole) usage.output = std::max(usage.output, tokens(reply.bytes()));
  usage.calls = 1;
}

void classify_reply(Answer& answer, const ModelCall& call) {
  if (const Json& error = answer.reply.error; !error.is_null()) {
    classify(answer, status_of(error), error, dump(error), {});
  } else if (!answer.reply.is_whole) {
    answer.fault = {FaultKind::outage, fmt::format("sent no whole reply in the API `{}`", call.model.api)};
  } else if (answer.reply.broken_by != Break::none) {
    const bool is_full = answer.reply.broken_by == Break::full_context;
    answer.rejection = 400;
    answer.cause = is_full ? ErrorCause::too_long : ErrorCause::other;
    answer.complaint = is_full ? "the reply reached the end of the model's context window"
                               : "the model stopped with a refusal to answer";
  }
}

}  // namespace

Answer ask(const ModelCall& call) {
  Answer answer;
  ReplyReader reader(call, answer);
  const http::Request request{"POST", dialect_of(call.model).url_at(call.model.url), headers_for(call),
                              dump(call.body)};
  bool was_silent = false;
  const auto on_wait = [&] {
    call.on_wait();
    was_silent = reader.is_silent();
    if (was_silent)
      throw Error("it sent no data for {} (silence_seconds)",
                  format_seconds(static_cast<double>(call.model.silence_seconds)));
  };
  try {
    const http::Response response =
        call.send(request, {.silence_seconds = 0,
                            .stop = call.stop,
                            .on_bytes = [&](std::string_view bytes) { reader.take(bytes); },
                            .on_wait = on_wait});
    if (response.status / 100 != 2) {
      classify(answer, response.status, error_in(response.body), response.body, response.headers);
      // Then it is about this request, such as its content, and no reason to stop other lanes.
      if (call.has_answered && (response.status == 403 || response.status == 404)) {
        answer.fault.reset();
        answer.rejection = response.status;
      }
      return answer;
    }
    reader.end();
  } catch (const Cancelled&) {
    answer.was_cancelled = true;
  } catch (const Error& failure) {
    // A server may keep its connection open after its last word.
    if (!answer.reply.is_whole)
      answer.fault = {FaultKind::outage, fmt::format("did not answer ({})", failure.what())};
  }
  // An agent may hang up at a reply's last word, before the provider has.
  if (!answer.fault && (!answer.was_cancelled || answer.reply.is_whole)) classify_reply(answer, call);
  // A provider that was at work charges for it, whoever hung up.
  const bool has_worked = answer.reply.error.is_null()
                              ? reader.has_begun() || was_silent || answer.was_cancelled
                              : answer.reply.bytes() > 0;
  if (has_worked) estimate_usage(answer.reply, request.body.size());
  return answer;
}

}  // namespace thermite::agents
