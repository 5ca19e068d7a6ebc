#include "agents/session/runtimes.hpp"

#include "agents/session/login.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "sandbox/protocol.hpp"

namespace thermite::agents {
namespace {

// The CLIs insist on one. The endpoint knows its session without.
constexpr const char* kNoKey = "added-by-the-gateway";
// `measure` may wait for the judge and then build, and a local model may think for long. The lane's own
// limits end both.
constexpr std::int64_t kCliTimeoutMs = 3'600'000;

std::string endpoint_url() {
  return fmt::format("http://{}:{}", sandbox::protocol::kEndpointAddress, sandbox::protocol::kEndpointPort);
}
std::string mcp_url() { return endpoint_url() + "/mcp"; }

void set_up_pi(Launch& launch, const Model& model) {
  const std::map<ModelApi, const char*> apis{{ModelApi::chat, "openai-completions"},
                                             {ModelApi::responses, "openai-responses"},
                                             {ModelApi::messages, "anthropic-messages"}};
  launch.files[".pi/agent/mcp.json"] = dump(
      {{"mcpServers",
        {{"thermite", {{"url", mcp_url()}, {"exposure", "direct"}, {"timeout", kCliTimeoutMs / 1000}}}}}});
  launch.program.command +=
      " --offline --no-approve --no-session --mode json --model " + shell_quote(model.model);
  const Json entry{
      {"id", model.model}, {"contextWindow", model.context_tokens}, {"maxTokens", model.reply_tokens()}};
  launch.files[".pi/agent/models.json"] =
      dump({{"providers",
             {{"thermite",
               {{"baseUrl", endpoint_url() + (model.api == ModelApi::messages ? "" : "/v1")},
                {"api", apis.at(model.api)},
                {"apiKey", kNoKey},
                {"models", Json::array({entry})}}}}}});
  launch.program.command += " --provider thermite";
}

void set_up_opencode(Launch& launch, const Model& model) {
  const std::map<ModelApi, const char*> packages{{ModelApi::chat, "@ai-sdk/openai-compatible"},
                                                 {ModelApi::responses, "@ai-sdk/openai"},
                                                 {ModelApi::messages, "@ai-sdk/anthropic"}};
  Json settings{{"autoupdate", false},
                {"snapshot", false},
                {"mcp",
                 {{"thermite",
                   {{"type", "remote"}, {"url", mcp_url()}, {"oauth", false}, {"timeout", kCliTimeoutMs}}}}}};
  settings["enabled_providers"] = Json::array({"thermite"});
  Json& provider = settings["provider"]["thermite"] = {
      {"npm", packages.at(model.api)},
      {"options", {{"baseURL", endpoint_url() + "/v1"}, {"apiKey", kNoKey}, {"timeout", false}}}};
  provider["models"][model.model]["limit"] = {{"context", model.context_tokens},
                                              {"output", model.reply_tokens()}};
  launch.environment.insert(launch.environment.end(),
                            {"OPENCODE_CONFIG_CONTENT=" + dump(settings), "OPENCODE_DISABLE_MODELS_FETCH=1"});
  // Without a title it asks the model for one.
  launch.program.command +=
      " run --pure --auto --format json --title thermite -m " + shell_quote("thermite/" + model.model);
}

void set_up_codex(Launch& launch, const Model& model) {
  // A JSON string is a TOML string too.
  std::string settings = fmt::format("model = {}\n", dump(model.model));
  settings += fmt::format(
      "model_provider = \"thermite\"\nmodel_context_window = {}\n[model_providers.thermite]\nname = "
      "\"Thermite\"\nbase_url = \"{}/v1\"\n"
      "env_key = \"OPENAI_API_KEY\"\nwire_api = \"responses\"\nstream_idle_timeout_ms = {}\n",
      model.context_tokens, endpoint_url(), kCliTimeoutMs);
  launch.files[".codex/config.toml"] =
      settings + fmt::format("[mcp_servers.thermite]\nurl = \"{}\"\nrequired = true\ntool_timeout_sec = {}\n",
                             mcp_url(), kCliTimeoutMs / 1000);
  // Its own sandbox cannot nest in ours, and is not needed there.
  launch.program.command += " exec --json --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox -";
}

void set_up_claude(Launch& launch, const Model& model) {
  if (model.key == KeySource::login) {
    // It then words its requests as a subscription needs them.
    std::erase(launch.environment, fmt::format("ANTHROPIC_API_KEY={}", kNoKey));
    launch.environment.push_back(fmt::format("CLAUDE_CODE_OAUTH_TOKEN={}", kNoKey));
  }
  launch.files["mcp.json"] =
      dump({{"mcpServers", {{"thermite", {{"type", "http"}, {"url", mcp_url()}, {"alwaysLoad", true}}}}}});
  launch.environment.insert(
      launch.environment.end(),
      {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ENABLE_TOOL_SEARCH=false",
       fmt::format("API_TIMEOUT_MS={}", kCliTimeoutMs), fmt::format("MCP_TOOL_TIMEOUT={}", kCliTimeoutMs)});
  launch.program.command += fmt::format(
      " -p --output-format stream-json --verbose --permission-mode bypassPermissions --strict-mcp-config "
      "--mcp-config {}/mcp.json --model {}",
      kHome, shell_quote(model.model));
}

CliEvent read_pi(const Json& event) {
  const Json& message = member(event, "message");
  if (text_in(event, "type") != "message_end" || text_in(message, "role") != "assistant") return {};
  // It exits with 0 after a model's error too.
  return {text_in(message, "errorMessage"), true};
}

CliEvent read_opencode(const Json& event) {
  const std::string type = text_in(event, "type");
  return {type == "error" ? dump(member(event, "error")) : "", type == "step_finish"};
}

CliEvent read_codex(const Json& event) {
  const std::string type = text_in(event, "type");
  return {type == "turn.failed" ? text_in(member(event, "error"), "message") : "", type == "turn.completed"};
}

CliEvent read_claude(const Json& event) {
  if (text_in(event, "type") != "result") return {};
  return {member(event, "is_error") == true ? text_in(event, "result") : "", true};
}

struct Cli {
  void (*set_up)(Launch&, const Model&);
  CliEvent (*read)(const Json&);
};

const Cli* find_cli(const std::string& runtime) {
  static const std::map<std::string, Cli> all{{"pi", {set_up_pi, read_pi}},
                                              {"opencode", {set_up_opencode, read_opencode}},
                                              {"codex", {set_up_codex, read_codex}},
                                              {"claude", {set_up_claude, read_claude}}};
  return all.contains(runtime) ? &all.at(runtime) : nullptr;
}

std::vector<std::string> common_environment(const Order& order) {
  std::vector<std::string> variables{fmt::format("HOME={}", kHome),
                                     "THERMITE_MCP_URL=" + mcp_url(),
                                     "THERMITE_BRIEF=/thermite/brief.md",
                                     fmt::format("THERMITE_MESSAGE={}/message", kHome),
                                     "THERMITE_ROLE=" + name_of(order.lane.role),
                                     fmt::format("THERMITE_LANE={}", order.lane.id),
                                     fmt::format("THERMITE_SESSION={}", order.session.id)};
  if (order.model) {
    variables.insert(variables.end(),
                     {"THERMITE_MODEL=" + order.model->model,
                      fmt::format("THERMITE_CONTEXT_TOKENS={}", order.model->context_tokens),
                      "OPENAI_BASE_URL=" + endpoint_url() + "/v1", fmt::format("OPENAI_API_KEY={}", kNoKey),
                      "ANTHROPIC_BASE_URL=" + endpoint_url(), fmt::format("ANTHROPIC_API_KEY={}", kNoKey)});
  }
  if (order.lane.hosts.empty()) return variables;
  for (const char* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"})
    variables.push_back(fmt::format("{}={}", name, endpoint_url()));
  for (const char* name : {"no_proxy", "NO_PROXY"})
    variables.push_back(fmt::format("{}={}", name, sandbox::protocol::kEndpointAddress));
  variables.emplace_back("NODE_USE_ENV_PROXY=1");
  return variables;
}

}  // namespace

Launch plan_launch(const Order& order, const std::function<fs::path()>& own_program) {
  Launch launch{.program = {order.lane.command},
                .environment = common_environment(order),
                .files = {{".gitconfig", "[user]\nname = Agent\nemail = agent@localhost\n"}}};
  const bool sees_usr = order.job.kit.toolchain().root().empty();
  if (const Cli* cli = find_cli(order.lane.runtime)) {
    launch.program = find_program(order.lane, sees_usr);
    cli->set_up(launch, as_agents_see(order.model.value(), order.lane.runtime));
  } else if (order.lane.runtime == "builtin") {
    launch.program = builtin_program(own_program(), sees_usr);
  }
  return launch;
}

Model as_agents_see(Model model, const std::string& runtime) {
  if (model.key == KeySource::login) {
    const Login login = read_login(model);
    if (!login.only_runtime.empty() && login.only_runtime != runtime)
      throw BadInput("the log-in of the model {} is only for the runtime {}", model.name, login.only_runtime);
    model = login.model;
  }
  if (model.api == ModelApi::ollama) model.api = ModelApi::chat;
  return model;
}

std::optional<CliEvent> read_output(const std::string& runtime, std::string_view line) {
  const Cli* cli = find_cli(runtime);
  const Json event = cli != nullptr ? parse_object(line) : Json();
  return event.contains("type") ? std::optional(cli->read(event)) : std::nullopt;
}

}  // namespace thermite::agents
