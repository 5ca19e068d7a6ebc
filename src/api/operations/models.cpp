#include "agents/lanes/settings.hpp"
#include "agents/session/login.hpp"
#include "agents/session/secrets.hpp"
#include "api/model_placement.hpp"
#include "api/operations/table.hpp"
#include "api/revision.hpp"
#include "api/views.hpp"
#include "base/text.hpp"
#include "http/url.hpp"

namespace thermite::api {
namespace {

constexpr std::int64_t kLeastOutputTokens = 16;
constexpr int kOllamaPort = 11434;
// Memory is set aside for the whole context, so the usual default would push a model off its GPU.
constexpr std::int64_t kLocalContextTokens = 32'768;

struct Provider {
  ledger::ModelApi api;
  const char* url;
  std::string key_variable;
};

const std::map<std::string, Provider>& providers() {
  using enum ledger::ModelApi;
  static const std::map<std::string, Provider> known{
      {"anthropic", {messages, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"}},
      {"openai", {responses, "https://api.openai.com/v1", "OPENAI_API_KEY"}},
      {"openrouter", {chat, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"}},
      {"llama.cpp", {chat, "http://127.0.0.1:8080/v1"}},
      {"vllm", {chat, "http://127.0.0.1:8000/v1"}},
      {"ollama", {ollama, "http://127.0.0.1:11434/v1"}}};
  return known;
}

void choose_key(ledger::Model& model, const Call& call) {
  using enum ledger::KeySource;
  const std::map<std::string, ledger::KeySource> kinds{
      {"key", stored}, {"key_file", file}, {"key_env", environment}, {"login_file", login}};
  int given = 0;
  for (const auto& [name, kind] : kinds) {
    if (!call.has(name.c_str())) continue;
    if (++given > 1) throw BadInput("give only one of key, key_file, key_env and login_file");
    const std::string value = call.text(name.c_str());
    model.key = value.empty() ? none : kind;
    model.key_place = name == "key" ? "" : value;
    if (name.ends_with("_file") && !value.empty()) model.key_place = kit::resolve_path(".", value);
  }
}

ledger::Model with_arguments(ledger::Model model, const Call& call) {
  const bool was_ollama = model.api == ledger::ModelApi::ollama;
  model.name = call.text("name");
  if (call.has("provider")) {
    const Provider& provider = providers().at(call.text("provider"));
    model.api = provider.api;
    model.url = provider.url;
    model.key = provider.key_variable.empty() ? ledger::KeySource::none : ledger::KeySource::environment;
    model.key_place = provider.key_variable;
  }
  if (call.flag("drop_prices"))
    model.input_price = model.output_price = model.cache_read_price = model.cache_write_price = std::nullopt;
  call.update(model.fields());
  if (const auto url = http::Url::parse(call.text("base_url"));
      url && url->address.port == kOllamaPort && !call.has("api") && !call.has("provider"))
    model.api = ledger::ModelApi::ollama;
  if (!was_ollama && model.api == ledger::ModelApi::ollama && !call.has("context_tokens") &&
      model.context_tokens == ledger::Model().context_tokens)
    model.context_tokens = kLocalContextTokens;
  if (const std::int64_t most = call.optional_integer("max_output_tokens").value_or(0);
      most != 0 && (most < kLeastOutputTokens || most >= model.context_tokens))
    throw BadInput(
        "max_output_tokens, the longest reply, must be at least {} and less than the context of {}",
        kLeastOutputTokens, model.context_tokens);
  const bool was_login = model.key == ledger::KeySource::login;
  choose_key(model, call);
  // A server that was named for a key must not get a subscription's tokens.
  if (model.key == ledger::KeySource::login && !was_login && !call.has("base_url")) model.url.clear();
  return model;
}

// Before the change, since it starts a program. Nothing if the model is not to be served.
std::optional<std::int64_t> context_of_file(const Call& call) {
  const bool is_elsewhere = call.has("provider") || call.has("base_url") || call.has("login_file");
  const std::string known = call.ledger().agents.find_model(call.text("name")).value_or(ledger::Model()).gguf;
  const std::string file = call.has("gguf") ? kit::resolve_path(".", call.text("gguf")).native()
                           : is_elsewhere   ? ""
                                            : known;
  if (call.has("gguf") && call.text("gguf").empty())
    throw BadInput("gguf is empty; to use a server instead, give base_url");
  return file.empty() ? std::nullopt
                      : std::optional(trained_context(file, call.service.rig().workplace().cache));
}

ledger::Model with_serving(ledger::Model model, const Call& call, std::optional<std::int64_t> trained) {
  const auto refuse = [&](std::initializer_list<const char*> names, const char* why) {
    for (const char* name : names) {
      if (!call.text(name).empty()) throw BadInput("{} is {}", name, why);
    }
  };
  const bool was_served = model.is_served();
  if (!trained) {
    refuse({"device"}, "only for a model with gguf");
    if (was_served && !call.has("context_tokens")) model.context_tokens = ledger::Model().context_tokens;
    model.gguf = model.device = "";
    return model;
  }
  refuse({"provider", "base_url", "key", "key_file", "key_env", "login_file"},
         "not for a model with gguf, which the daemon serves itself");
  if (call.has("api") && call.text("api") != "chat") throw BadInput("the api of a model with gguf is chat");
  const std::string file_before = model.gguf;
  if (call.has("gguf")) model.gguf = kit::resolve_path(".", call.text("gguf"));
  if (call.optional_integer("context_tokens") > trained)
    throw BadInput("context_tokens can be at most {}, which is what the model was trained for", *trained);
  model.context_tokens =
      std::min(model.gguf == file_before ? model.context_tokens : kLocalContextTokens, *trained);
  if (!was_served) model.model = call.text("name");
  model.api = ledger::ModelApi::chat;
  model.key = ledger::KeySource::none;
  model.url = model.key_place = "";
  return model;
}

void require_key(const ledger::Model& model, const Call& call) try {
  if (!call.text("key").empty()) {
    agents::checked_key(call.text("key"));
  } else if (model.key == ledger::KeySource::login) {
    agents::read_login(model);
  } else {
    agents::read_key(call.service.data().folder(), model);
  }
} catch (const BadInput& unreadable) {
  throw BadInput("the model {} cannot be used: {}", in_quotes(model.name), unreadable.what());
}

ledger::Model model_to_set(const Call& call, const ledger::Ledger& ledger) {
  const std::string name = call.text("name");
  const std::optional<ledger::Model> known = ledger.agents.find_model(name);
  if (known && call.flag("only_new"))
    throw Conflict("there is already a model {}; choose another name, or change that one", in_quotes(name));
  if (!known && call.has("revision"))
    throw Conflict("the model {} has been removed since it was read, so nothing was done", in_quotes(name));
  return known ? require_revision(call, *known) : ledger::Model();
}

Result set(Call& call) {
  const std::optional<std::int64_t> trained = context_of_file(call);
  Id id = 0;
  call.service.write([&](DataFolder& data) {
    const ledger::Model model =
        with_arguments(with_serving(model_to_set(call, data.ledger()), call, trained), call);
    named_devices(model, call.service.rig().devices());
    data.ledger().atomically([&] {
      id = agents::set_model(data, model, call.caller.name);
      require_key(model, call);
      if (call.has("key") || model.key != ledger::KeySource::stored)
        agents::store_key(data.folder(), model.name, call.text("key"));
    });
    call.service.served_models().follow(data.ledger(), model.name);
  });
  return show<ledger::Model>(call, id);
}

Result remove_model(Call& call) {
  ledger::Model model;
  call.service.write([&](DataFolder& data) {
    model = require_revision(call, data.ledger().get<ledger::Model>(call.integer("id")));
    agents::remove_model(data, model.id, call.caller.name);
    agents::store_key(data.folder(), model.name, "");
    call.service.served_models().follow(data.ledger());
  });
  return {view(call, model)};
}

}  // namespace

std::vector<Operation> model_operations() {
  std::vector<std::string> provider_names;
  for (const auto& [name, provider] : providers()) provider_names.push_back(name);
  return {Entry("set_model", "POST /api/v1/models", "model set")
              .about("Add a model for lanes to use, or change what is given of one. Any wait for it ends")
              .takes({text("name", "What lanes call it").required(),
                      path("gguf", "A model's file, which the daemon then serves itself"),
                      text("provider", "Fills in the usual base_url, api and key_env").one_of(provider_names),
                      text("key", "Its key, to be kept in the data folder. Empty for none"),
                      path("key_file", "A file with the key, read for each request"),
                      text("key_env", "A variable of the daemon's with the key"),
                      path("login_file", "A CLI's subscription log-in, which the gateway uses and renews")})
              .takes(settings_of(ledger::Model().fields()))
              .takes({flag("drop_prices", "Drop its prices, except those given here"),
                      flag("only_new", "Refuse this if a model has the name already"), revision_parameter()})
              .on(Threads::slow)
              .gives("Model", set),
          Entry("list_models", "GET /api/v1/models", "model list")
              .about("List the models and any trouble with them, without their keys")
              .open_to(kPeople)
              .gives("ModelPage", [](Call& call) { return page_of(call, call.ledger().agents.models()); }),
          Entry("remove_model", "DELETE /api/v1/models/{id}", "model remove")
              .about("Remove a model that nothing uses, and its stored key")
              .takes({integer("id", "The model's id, as the list of models gives it").required(),
                      revision_parameter()})
              .gives("Model", remove_model)};
}

}  // namespace thermite::api
