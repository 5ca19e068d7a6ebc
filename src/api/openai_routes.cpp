#include "api/openai_routes.hpp"

#include "api/call.hpp"
#include "http/openai.hpp"

namespace thermite::api {
namespace {

// Clients and proxies give up on a silent stream, and the judge may have the model's device for minutes.
constexpr double kMostQuietSeconds = 15;
constexpr std::string_view kModelsPath = "/v1/models";

std::vector<ledger::Model> served_in(const ledger::Ledger& ledger) {
  std::vector<ledger::Model> models = ledger.agents.models();
  std::erase_if(models, [](const ledger::Model& model) { return !model.is_served(); });
  return models;
}

http::Response no_such_model(const std::vector<ledger::Model>& served, const std::string& name) {
  std::vector<std::string> names(served.size());
  std::ranges::transform(served, names.begin(), &ledger::Model::name);
  return http::openai_error(
      404,
      fmt::format("the daemon serves no model {}; {}", in_quotes(name),
                  names.empty() ? "`thermited model set --gguf` adds one" : "it serves " + join(names, ", ")),
      "model_not_found");
}

}  // namespace

std::string_view openai_path(const http::Request& request) {
  // A browser sends the dashboard's cookie only beneath /api/v1.
  constexpr std::string_view kForDashboard = "/api/v1/dashboard";
  const std::string_view path =
      request.path().substr(request.path().starts_with(kForDashboard) ? kForDashboard.size() : 0);
  return path.starts_with("/v1/") ? path : "";
}

// One request on its way to a model, on a thread of its own, and the answer on its way back. The server's
// threads only look at what has come, so they never wait for a model.
class OpenAiRoutes::Forwarder : public std::enable_shared_from_this<Forwarder> {
 public:
  Forwarder(Service& service, Caller caller, bool streams, std::function<void()> wake)
      : service_(service), caller_(std::move(caller)), streams_(streams), wake_(std::move(wake)) {}

  void cancel() { stop_.request_stop(); }

  void run(const std::string& model, http::Request request) {
    http::ClientOptions options{.stop = stop_.get_token()};
    options.on_wait = [this] {
      if (!service_.keyring().is_current(caller_)) throw Problem(401, "the token was revoked");
    };
    if (streams_) options.on_bytes = [this](std::string_view bytes) { note([&] { events_ += bytes; }); };
    http::Response answer;
    try {
      answer = service_.served_models().send(model, fmt::format("token {}", caller_.token),
                                             std::move(request), options);
      answer.headers = {{"Content-Type", "application/json"}};
    } catch (const Problem& problem) {
      answer = http::openai_error(problem.status(), problem.what());
    } catch (const std::exception& failure) {
      answer = http::openai_error(502, failure.what());
    }
    note([&] { answer_ = std::move(answer); });
  }

  // `client` lives for as long as the server holds the request.
  http::Response look(const std::shared_ptr<void>& client) {
    const std::scoped_lock lock(mutex_);
    if (!events_.empty() || (streams_ && !answer_ && quiet_.seconds() >= kMostQuietSeconds)) {
      return {.headers = {{"Content-Type", "text/event-stream"}},
              .source = [self = shared_from_this(), client] { return self->take_events(); },
              .waits = true};
    }
    if (answer_) return std::move(*answer_);
    return http::later(
        http::Threads::read, [self = shared_from_this(), client] { return self->look(client); }, true);
  }

 private:
  void note(const std::function<void()>& change) {
    {
      const std::scoped_lock lock(mutex_);
      change();
    }
    wake_();
  }

  // Only whole ones, so that an error can follow.
  http::Chunk take_events() {
    const std::scoped_lock lock(mutex_);
    const std::size_t last = events_.rfind("\n\n");
    const std::size_t whole = last == std::string::npos ? 0 : last + 2;
    http::Chunk chunk{events_.substr(0, whole), answer_.has_value()};
    events_.erase(0, whole);
    if (answer_ && answer_->status != 200) chunk.bytes += "data: " + answer_->body + "\n\n";
    if (chunk.bytes.empty() && quiet_.seconds() >= kMostQuietSeconds) chunk.bytes = ": waiting\n\n";
    if (!chunk.bytes.empty()) quiet_ = {};
    return chunk;
  }

  Service& service_;
  const Caller caller_;
  const bool streams_;
  const std::function<void()> wake_;
  std::stop_source stop_;

  std::mutex mutex_;  // Guards all below.
  std::string events_;
  Stopwatch quiet_;
  std::optional<http::Response> answer_;
};

http::Response OpenAiRoutes::start_forwarder(const http::Request& request, const Caller& caller,
                                             std::uint64_t topic) {
  const Json body = parse_object(request.body);
  if (body.is_null())
    return http::openai_error(400, "the body must be a JSON object in UTF-8, nested at most 64 deep");
  if (!member(body, "model").is_string())
    return http::openai_error(400, "model is required; /v1/models lists them");
  std::string model = text_in(body, "model");
  if (const auto served = served_in(service_.reader());
      std::ranges::count(served, model, &ledger::Model::name) == 0)
    return no_such_model(served, model);

  const bool streams = member(body, "stream") == true && openai_path(request) == http::kCompletionsPath;
  const auto forwarder =
      std::make_shared<Forwarder>(service_, caller, streams, [this, topic] { server_.wake(topic); });
  const std::scoped_lock lock(mutex_);
  std::erase_if(errands_, [](const Errand& errand) { return errand.is_over.load(); });
  Errand& errand = errands_.emplace_back();
  errand.thread =
      std::jthread([&errand, forwarder, model = std::move(model),
                    passed = http::Request{"POST", std::string(openai_path(request)), {}, request.body}](
                       const std::stop_token& closing) mutable {
        const std::stop_callback with_daemon(closing, [&] { forwarder->cancel(); });
        forwarder->run(model, std::move(passed));
        errand.is_over = true;
      });
  return forwarder->look(std::shared_ptr<void>(nullptr, [forwarder](void*) { forwarder->cancel(); }));
}

// All of them, or the one that is named.
http::Response OpenAiRoutes::list_models(const std::string& name) {
  const std::vector<ledger::Model> served = served_in(service_.reader());
  Json items = Json::array();
  for (const ledger::Model& model : served) {
    if (!name.empty() && model.name != name) continue;
    // vLLM's name for the context, which clients know.
    items.push_back({{"id", model.name},
                     {"object", "model"},
                     {"created", 0},
                     {"owned_by", "thermite"},
                     {"max_model_len", model.context_tokens}});
  }
  if (!name.empty() && items.empty()) return no_such_model(served, name);
  return {200,
          {{"Content-Type", "application/json"}},
          dump(name.empty() ? Json{{"object", "list"}, {"data", items}} : items[0])};
}

http::Response OpenAiRoutes::admit(const http::Request& request, const Caller& caller) {
  if ((caller.role & (kOwner | kChat)) == 0)
    throw Problem(403, "this needs an owner's token, or one from `thermited token create --role chat`");
  const std::string_view path = openai_path(request);
  if (request.method == "GET" && (path == kModelsPath || path.starts_with(std::string(kModelsPath) + "/"))) {
    const std::string name(path.substr(std::min(path.size(), kModelsPath.size() + 1)));
    return http::later(http::Threads::read, [this, name] { return list_models(name); });
  }
  if (request.method != "POST" || (path != http::kCompletionsPath && path != http::kTokenizePath))
    throw Problem(404, "there is no such route; beneath /v1 are only GET {}, POST {} and POST {}",
                  kModelsPath, http::kCompletionsPath, http::kTokenizePath);
  const std::uint64_t topic = ++topics_;
  http::Response response = http::later(http::Threads::upload, [this, &request, caller, topic] {
    return start_forwarder(request, caller, topic);
  });
  response.topic = topic;
  return response;
}

}  // namespace thermite::api
