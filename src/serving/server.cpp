#include "serving/server.hpp"

#include <unistd.h>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "http/openai.hpp"
#include "serving/answers.hpp"
#include "serving/engine.hpp"
#include "serving/templates.hpp"

namespace thermite::serving {
namespace {

constexpr double kSecondsBetweenReports = 0.25;

class LoadedModel {
 public:
  explicit LoadedModel(const ServerSettings& settings) : room_(settings.room), has_gpus_(settings.gpus > 0) {
    for (std::size_t i = 0; i < std::max<std::size_t>(settings.gpus, 1); ++i)
      devices_.push_back(
          owned_.emplace_back(kernels::open_device(has_gpus_ ? fmt::format("cuda:{}", i) : "cpu")).get());
    free_before_ = free_bytes();
    // A model that does not fit is refused before any weight is loaded, so these tries are quick.
    while (!model_) {
      try {
        model_.emplace(settings.file, devices_, room_);
      } catch (const kernels::Error&) {
        if (--room_.texts == 0) throw;
      }
    }
  }

  const kernels::Model& model() const { return *model_; }
  const kernels::SessionOptions& room() const { return room_; }
  std::string description() const { return devices_.front()->describe().description; }

  // Of the GPUs, or else of the host.
  std::uint64_t memory_bytes() const {
    if (has_gpus_) return free_before_ - std::min(free_before_, free_bytes());
    const std::string sizes = try_read("/proc/self/statm").value_or("0 0");
    return parse_integer(split(sizes, ' ').at(1)).value_or(0) * sysconf(_SC_PAGESIZE);
  }

 private:
  std::uint64_t free_bytes() const {
    std::uint64_t bytes = 0;
    for (const kernels::Device* device : devices_) bytes += device->free_bytes();
    return bytes;
  }

  kernels::SessionOptions room_;
  bool has_gpus_;
  std::vector<std::unique_ptr<kernels::Device>> owned_;
  std::vector<kernels::Device*> devices_;
  std::uint64_t free_before_ = 0;
  std::optional<kernels::Model> model_;
};

class Server {
 public:
  Server(const ServerSettings& settings, const ServerHooks& hooks)
      : hooks_(hooks),
        chat_(kernels::read_chat_info(settings.file)),
        templates_(chat_, settings.scratch),
        loaded_(settings),
        vocabulary_(loaded_.model()),
        engine_(loaded_.model(), loaded_.room()) {
    for (Token token = 0; token < std::ssize(vocabulary_.bytes); ++token)
      longest_token_ = std::max(longest_token_, loaded_.model().spelling(token).size());
  }

  void work(const std::stop_token& stop) {
    for (hooks_.report(report()); !stop.stop_requested();) {
      if (!engine_.await_work(2 * kSecondsBetweenReports)) {
        hooks_.report(Json::object());
        continue;
      }
      const std::shared_ptr<void> cpus = hooks_.hold_cpus();
      for (Stopwatch since; !stop.stop_requested() && engine_.step();) {
        if (since.seconds() < kSecondsBetweenReports) continue;
        hooks_.report(report());
        since = {};
      }
      hooks_.report(report());
    }
  }

  void answer(const http::Request& request, http::Responder& responder) try {
    const std::shared_ptr<void> cpus = hooks_.hold_cpus();
    const Json body = parse_object(request.body);
    if (body.is_null()) throw BadInput("the body must be a JSON object in UTF-8, nested at most 64 deep");
    const ReplyOptions options = read_options(body, chat_, vocabulary_.bytes.size());
    const Prompt prompt = templates_.render(request.body, [&] { responder.pause(0); });
    const std::size_t context = loaded_.room().context;
    // Cutting megabytes into tokens takes seconds.
    if (prompt.text.size() > context * longest_token_)
      return responder.send(too_long(fmt::format("more than {}", context)));
    std::vector<Token> tokens = loaded_.model().encode(prompt.text);
    if (request.path() == http::kTokenizePath) {
      return responder.send(
          {200,
           {{"Content-Type", "application/json"}},
           dump({{"prompt", prompt.text}, {"tokens", tokens}, {"context_tokens", context}})});
    }
    if (tokens.size() >= context) return responder.send(too_long(std::to_string(tokens.size())));
    if (tokens.empty()) throw BadInput("the model's chat template makes an empty prompt of these messages");

    const std::size_t turn_tokens =
        loaded_.model().encode(prompt.turn).size() - loaded_.model().encode("").size();
    Completion::Order order{.client = std::string(request.header(http::kClientHeader)),
                            .turn_start = tokens.size() - std::min(tokens.size(), turn_tokens),
                            .most_tokens = std::min(options.most_tokens, context - tokens.size())};
    order.prompt = std::move(tokens);
    const auto completion = std::make_shared<Completion>(
        std::move(order), vocabulary_, Picker(vocabulary_, options.rules, prompt.pattern),
        ReplyReader(prompt.form, options.tools, options.stops));
    const std::shared_ptr<void> cancels(nullptr, [&](void*) { completion->cancel(); });
    engine_.submit(completion);
    send_answer(*completion, options, text_in(body, "model"), responder);
  } catch (const BadInput& refusal) {
    responder.send(http::openai_error(400, refusal.what()));
  } catch (const kernels::Error& refusal) {
    responder.send(http::openai_error(400, refusal.what()));
  }

 private:
  http::Response too_long(const std::string& tokens) const {
    return http::openai_error(
        400,
        fmt::format("the prompt has {} tokens, and the model's context holds {} with the reply; shorten the "
                    "messages, or raise the model's context_tokens",
                    tokens, loaded_.room().context),
        "context_length_exceeded");
  }

  Json report() const {
    const auto or_null = [](const Pace& pace) { return pace.value() ? Json(*pace.value()) : Json(); };
    return {{"processor", loaded_.description()},        {"memory_bytes", loaded_.memory_bytes()},
            {"conversations", loaded_.room().texts},     {"has_tools", templates_.has_tools()},
            {"prefill_tps", or_null(engine_.prefill())}, {"decode_tps", or_null(engine_.decode())}};
  }

  const ServerHooks& hooks_;
  kernels::ChatInfo chat_;
  Templates templates_;
  LoadedModel loaded_;
  Vocabulary vocabulary_;
  std::size_t longest_token_ = 1;  // In bytes.
  Engine engine_;
};

}  // namespace

void serve(const ServerSettings& settings, Fd listener, const ServerHooks& hooks,
           const std::stop_token& stop) {
  std::shared_ptr<void> cpus = hooks.hold_cpus();
  Server server(settings, hooks);
  cpus.reset();
  const http::BlockingServer requests(
      std::move(listener),
      [&](const http::Request& request, http::Responder& responder) { server.answer(request, responder); });
  server.work(stop);
}

std::size_t gpus_needed(const ServerSettings& settings, std::span<const std::uint64_t> gpu_bytes) {
  if (gpu_bytes.empty() || kernels::list_devices().size() == 1) return 0;
  for (std::size_t count = 1; count <= gpu_bytes.size(); ++count) {
    if (kernels::fit(settings.file, gpu_bytes.first(count), settings.room).fits) return count;
  }
  return kernels::fit(settings.file, gpu_bytes, {settings.room.context, settings.room.cache}).fits
             ? gpu_bytes.size()
             : 0;
}

}  // namespace thermite::serving
