#include "agents/session/gateway.hpp"

#include <algorithm>

#include "agents/lanes/instructions.hpp"
#include "agents/lanes/spending.hpp"
#include "agents/session/codes.hpp"
#include "agents/session/login.hpp"
#include "agents/wire/allowed.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace thermite::agents {
namespace {

constexpr double kKeepAliveSeconds = 15;
constexpr int kMostRepeats = 10;  // Of the same calls, in a row.

http::Response as_json(int status, const Json& body) {
  return {status, {{"Content-Type", "application/json"}}, dump(body)};
}

bool has_media(const Json& part) {
  const std::string type = text_in(part, "type");
  if (std::set<std::string>{"image", "image_url", "input_image", "document", "file", "input_file",
                            "input_audio"}
          .contains(type))
    return true;
  return part.is_structured() && std::any_of(part.begin(), part.end(), has_media);
}

// No token is shorter than a byte, but a small image or document may be many tokens.
std::int64_t most_tokens_in(const Json& request, const Model& model) {
  constexpr std::int64_t kProvidersOwnTokens = 1000;  // Its words around the tools.
  return std::max(std::ssize(dump(request)) + kProvidersOwnTokens,
                  has_media(request) ? model.context_tokens : 0);
}

}  // namespace

Gateway::Gateway(const SessionContext& context)
    : context_(context),
      told_through_(context.order.instructions.empty() ? 0 : context.order.instructions.back().id),
      unread_(context.order.instructions) {}

// One request of the agent's, through as many tries as it takes.
class Gateway::Relay {
 public:
  Relay(Gateway& gateway, const Dialect& dialect, Json body, const http::Request& request,
        http::Responder& responder)
      : gateway_(gateway),
        context_(gateway.context_),
        dialect_(dialect),
        body_(std::move(body)),
        asked_(dialect.read_request(body_)),
        streams_(member(body_, "stream") == true),
        request_(request),
        responder_(responder) {}

  void run() {
    gateway_.record_request(asked_);
    const std::shared_ptr<void> waiting(nullptr, [this](void*) { context_.liveness.wait_for(""); });
    for (const std::int64_t since_ms = system_clock().now_ms();;) {
      const Route route = find_route(since_ms);
      context_.liveness.wait_for(route.kind == Route::Kind::wait ? route.cause : "");
      if (route.kind == Route::Kind::stop) return refuse(400, "Thermite: " + route.cause);
      if (route.kind == Route::Kind::go && try_model(route)) return;
      keep_alive();
      if (route.kind == Route::Kind::wait)
        responder_.pause(std::min(1.0, static_cast<double>(route.until_ms - system_clock().now_ms()) / 1000));
    }
  }

 private:
  // Chooses the model, writes the request for it, and reserves its cost.
  Route find_route(std::int64_t since_ms) {
    Route route;
    const std::scoped_lock lock(gateway_.mutex_);
    const RequestTries tries{since_ms, gateway_.failures_};
    context_.daemon.with_data([&](DataFolder& data) {
      route = route_request(data, context_.id(), tries);
      if (route.kind == Route::Kind::go && takes_news()) take_news(data.ledger());
    });
    if (route.kind != Route::Kind::go) return route;
    write_request(route.model);
    const RequestSize size{most_tokens_in(call_.body, route.model),
                           output_limit(asked_.most_output_tokens, route.model)};
    context_.daemon.with_data(
        [&](DataFolder& data) { route = reserve(data, context_.id(), route.model, size, tries); });
    return route;
  }

  // A request without tools is the CLI's own, such as for a summary: its agent would never see news.
  bool takes_news() const { return !asked_.tools.empty(); }

  void take_news(const Ledger& ledger) {
    const Lane& lane = context_.order.lane;
    for (const Instruction& news : instructions_for(ledger, lane.campaign, lane.id, gateway_.told_through_)) {
      gateway_.told_through_ = news.id;
      gateway_.added_.add(attributed(news));
      gateway_.unread_.push_back(news);
      context_.transcript.add(EntryKind::brief, attributed(news));
    }
  }

  void write_request(const Model& model) {
    call_ = {.model = model,
             .has_answered = gateway_.have_answered_.contains(model.name),
             .stop = context_.stop,
             .on_event = [this](std::string_view event, const Reply& reply) { pass_on(event, reply); },
             .on_wait = [this] { keep_alive(); }};
    if (model.is_served()) {
      call_.model.url = "/v1";
      call_.send = std::bind_front(context_.daemon.ask_served, model.name,
                                   fmt::format("campaign {}", context_.order.lane.campaign));
    }
    try {
      if (model.key == KeySource::login) call_.model = read_login(model).model;
    } catch (const BadInput&) {
      call_.model = model;  // It is read again before it is asked, and then reported.
    }
    const ModelDialect& theirs = dialect_of(call_.model);
    is_translated_ = &theirs != &dialect_;
    call_.body = is_translated_ ? theirs.write_request(asked_) : body_;
    if (!is_translated_) call_.headers = request_.headers;
    // Only a stream tells a slow model from a silent one.
    call_.body["stream"] = true;
    theirs.give_back(call_.body, gateway_.kept_fields_[model.name]);
    gateway_.added_.place(theirs, call_.body, takes_news());
    carried_ = takes_news() ? gateway_.unread_ : std::vector<Instruction>();
  }

  // False if it should be tried again.
  bool try_model(const Route& route) {
    held_back_.clear();
    call_.model.most_output_tokens = route.output_tokens;
    dialect_of(call_.model).address(call_.body, call_.model);
    asking_ = {};
    if (route.model.is_served())
      context_.liveness.wait_for(fmt::format("its turn with the model {}", route.model.name));
    Answer answer;
    try {
      answer = route.model.key == KeySource::login ? ask_with_login(route.model) : ask_with_key();
    } catch (const BadInput& unreadable) {
      answer.fault = {FaultKind::refusal, fmt::format("was not asked, because {}", unreadable.what())};
    } catch (const Error& failure) {
      answer.fault = {FaultKind::outage, fmt::format("was not asked, because {}", failure.what())};
    }
    account(route, answer);
    if (answer.was_cancelled) throw Cancelled();
    // An agent that has part of a reply must ask again itself: it sees the stream break off.
    if (answer.fault) return has_passed_on_;
    answer.rejection != 0 ? pass_on_rejection(answer) : deliver(answer);
    return true;
  }

  Answer ask_with_key() {
    call_.key = read_key(context_.daemon.data, call_.model);
    context_.secrets.add(call_.key);
    return ask(call_);
  }

  Answer ask_with_login(const Model& model) {
    const auto ask_as = [&](const Login& login) {
      context_.secrets.add_login(login.file);
      call_.key = login.token;
      call_.login_headers = login.headers;
      return ask(call_);
    };
    const Login login = read_login(model);
    context_.secrets.add_login(login.file);
    if (!login.is_expired) {
      if (Answer answer = ask_as(login); answer.cause != ErrorCause::bad_key) return answer;
    }
    return ask_as(renew_login(model, login.token));
  }

  // Before the agent has all of the reply, since it may act on it at once.
  void note_whole(const Reply& reply) {
    const std::scoped_lock lock(gateway_.mutex_);
    gateway_.kept_fields_[call_.model.name].remember(reply);
    if (carried_.empty() || reply.broken_by != Break::none) return;
    context_.daemon.with_data([&](DataFolder& data) { mark_delivered(data, carried_, context_.id()); });
    std::erase_if(gateway_.unread_, [&](const Instruction& each) { return each.id <= carried_.back().id; });
    carried_.clear();
  }

  void account(const Route& route, Answer& answer) {
    const Model& model = route.model;
    // Providers quote the key that they refuse.
    if (answer.fault) answer.fault->words = one_line(context_.secrets.removed_from(answer.fault->words), 400);
    const bool had_it_all = answer.reply.is_whole && has_passed_on_ && !is_translated_;
    const bool went_well = !answer.fault && answer.rejection == 0 && (!answer.was_cancelled || had_it_all);
    // The agent may act on a part of a reply, too.
    if (!went_well && has_passed_on_) context_.transcript.add(EntryKind::said, answer.reply.text);
    {
      const std::scoped_lock lock(gateway_.mutex_);
      context_.daemon.with_data([&](DataFolder& data) {
        charge(data, context_.id(), model, answer.reply.usage, route.reserved,
               answer.reply.is_whole || model.is_served() ? 0 : asking_.seconds());
        if (answer.fault) record_fault(data, model.name, *answer.fault);
        if (went_well) clear_fault(data, model.name);
      });
      if (!answer.fault) gateway_.failures_ = 0;
      if (answer.fault && answer.fault->kind != FaultKind::rate_limit) ++gateway_.failures_;
      if (went_well) gateway_.have_answered_.insert(model.name);
      gateway_.last_fault_ =
          answer.fault ? fmt::format("the model {} {}", model.name, answer.fault->words) : "";
      if (answer.fault) context_.transcript.add(EntryKind::note, gateway_.last_fault_);
    }
    if (!went_well) return;
    note_whole(answer.reply);
    gateway_.record_reply(answer.reply);
  }

  void keep_alive() {
    responder_.pause(0);
    if (streams_ && quiet_.seconds() >= kKeepAliveSeconds) write(": waiting\n\n");
  }

  void write(std::string_view events) {
    quiet_ = {};
    responder_.begin("text/event-stream");
    responder_.write(events);
  }

  void pass_on(std::string_view event, const Reply& reply) {
    context_.liveness.wait_for("");
    if (!streams_) return;
    if (is_translated_) return write_text(reply);
    if (reply.is_whole) note_whole(reply);
    // Until the model has said something, another may still take over unseen.
    held_back_ += event;
    if (reply.bytes() == 0 && !reply.is_whole) return;
    has_passed_on_ = true;
    write(std::exchange(held_back_, {}));
  }

  void write_text(const Reply& reply) {
    if (reply.text.size() == text_written_) return;
    if (!std::exchange(has_passed_on_, true)) write(dialect_.begin(id_));
    write(dialect_.write_text(id_, reply.text.substr(text_written_), text_written_ == 0));
    text_written_ = reply.text.size();
  }

  void deliver(const Answer& answer) {
    const bool came_whole = !answer.body.empty();
    if (!streams_) return responder_.send(as_json(200, dialect_.write_reply(id_, answer.reply, asked_)));
    if (is_translated_ || came_whole) {
      write_text(answer.reply);
      write((has_passed_on_ ? "" : dialect_.begin(id_)) + dialect_.finish(id_, answer.reply, asked_));
    }
    responder_.end();
  }

  void pass_on_rejection(const Answer& answer) {
    const std::string message = context_.secrets.removed_from(answer.complaint);
    context_.transcript.add(EntryKind::note, "The provider rejected the request: " + message);
    // A stream in the agent's own API has told it already.
    if (has_passed_on_ && !is_translated_ && answer.reply.is_whole) return responder_.end();
    refuse(answer.rejection, message, answer.cause);
  }

  void refuse(int status, const std::string& message, ErrorCause cause = ErrorCause::other) {
    Json body = error_body(message);
    if (cause == ErrorCause::too_long) body["error"]["code"] = kTooLongCode;
    if (!responder_.has_begun()) return responder_.send(as_json(status, body));
    write(dialect_.write_failure(id_, message));
    responder_.end();
  }

  Gateway& gateway_;
  const SessionContext& context_;
  const Dialect& dialect_;
  const Json body_;
  const Conversation asked_;
  const bool streams_;
  const http::Request& request_;
  http::Responder& responder_;
  const std::string id_ = "thermite_" + random_hex(8);
  ModelCall call_;
  std::vector<Instruction> carried_;  // Unread ones that this request holds.
  bool is_translated_ = false;
  bool has_passed_on_ = false;
  std::string held_back_;
  std::size_t text_written_ = 0;
  Stopwatch quiet_;
  Stopwatch asking_;
};

bool Gateway::serve(const http::Request& request, http::Responder& responder) {
  if (!context_.order.model || !request.path().starts_with("/v1/")) return false;
  const std::string_view path = request.path().substr(3);
  if (path == "/models") {
    const Json model{{"id", context_.order.model->model}, {"object", "model"}};
    responder.send(as_json(200, {{"object", "list"}, {"data", Json::array({model})}}));
    return true;
  }
  if (path == "/messages/count_tokens") {
    responder.send(as_json(200, {{"input_tokens", request.body.size() / kBytesPerToken}}));
    return true;
  }
  for (const Dialect* dialect : {&chat_dialect(), &responses_dialect(), &messages_dialect()}) {
    if (path != dialect->path() || request.method != "POST") continue;
    Json body = parse_object(request.body);
    if (body.is_null()) throw BadInput("the body must be a JSON object, nested at most 64 deep");
    keep_inline(body);
    Relay(*this, *dialect, std::move(body), request, responder).run();
    return true;
  }
  return false;
}

std::string Gateway::last_fault() const {
  const std::scoped_lock lock(mutex_);
  return last_fault_;
}

void Gateway::record_request(const Conversation& conversation) {
  auto turn = conversation.turns.end();
  while (turn != conversation.turns.begin() && (turn - 1)->speaker != Speaker::assistant) --turn;
  const std::scoped_lock lock(mutex_);
  // A request that the agent repeats has nothing new.
  if (turn == conversation.turns.end() || turn->call_id.empty() ||
      std::exchange(last_results_, turn->call_id) == turn->call_id)
    return;
  for (; turn != conversation.turns.end(); ++turn) {
    if (turn->speaker == Speaker::tool) context_.transcript.add(EntryKind::result, turn->text);
  }
}

void Gateway::record_reply(const Reply& reply) {
  context_.transcript.add(EntryKind::said, reply.text);
  std::string calls;
  for (const ToolCall& call : reply.calls) {
    context_.transcript.add(EntryKind::call, call.name + " " + call.arguments);
    calls += call.name + " " + call.arguments;
  }
  // A call may be written as text.
  if (calls.empty()) calls = reply.text;
  const std::scoped_lock lock(mutex_);
  repeats_ = std::exchange(last_calls_, calls) == calls ? repeats_ + 1 : 1;
  if (repeats_ < kMostRepeats) return;
  const std::string detail = fmt::format("it made the same call {} times in a row: {}", repeats_,
                                         one_line(context_.secrets.removed_from(calls)));
  context_.end(SessionOutcome::looping, detail);
}

}  // namespace thermite::agents
