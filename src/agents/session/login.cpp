#include "agents/session/login.hpp"

#include <unistd.h>

#include <mutex>

#include "agents/session/secrets.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"
#include "http/client.hpp"
#include "http/url.hpp"

namespace thermite::agents {
namespace {

// A provider of subscriptions. The client's id is the one that its log-ins are issued to.
struct Plan {
  const char* url;
  std::optional<ledger::ModelApi> api;
  const char* token_url = nullptr;
  const char* client = nullptr;
  bool takes_json = false;
  const char* only_runtime = "";
};

constexpr Plan kChatGpt{"https://chatgpt.com/backend-api/codex", ledger::ModelApi::responses,
                        "https://auth.openai.com/oauth/token", "app_EMoamEEZ73f0CkXaXp7hrann"};
constexpr Plan kClaude{"https://api.anthropic.com/v1",
                       ledger::ModelApi::messages,
                       "https://platform.claude.com/v1/oauth/token",
                       "9d1c250a-e61b-44d9-88ed-5944d1962f5e",
                       true,
                       "claude"};
constexpr Plan kCopilot{"https://api.githubcopilot.com"};

// Where a file has what.
struct Layout {
  const Plan* plan;
  std::string section;
  const char* token;
  const char* renewal;
  const char* expiry;
  const char* account;
  std::string model;
};

Layout layout_of(const Json& file, const ledger::Model& model) {
  if (member(file, "tokens").is_object())
    return {&kChatGpt, "tokens", "access_token", "refresh_token", "", "account_id", model.model};
  if (member(file, "claudeAiOauth").is_object())
    return {&kClaude, "claudeAiOauth", "accessToken", "refreshToken", "expiresAt", "", model.model};
  // Pi and OpenCode keep a log-in for each provider.
  const std::string provider = model.model.substr(0, model.model.find('/'));
  const std::string name = model.model.substr(model.model.find('/') + 1);
  const Json& section = member(file, provider.c_str());
  if (provider.starts_with("openai") && section.contains("accountId"))
    return {&kChatGpt, provider, "access", "refresh", "expires", "accountId", name};
  if (provider == "github-copilot" && section.is_object())
    return {&kCopilot, provider, "refresh", "", "", "", name};
  throw BadInput(
      "its log-in {} is not one for ChatGPT, Copilot or Claude Code; with a file of Pi or OpenCode, write "
      "the model as "
      "PROVIDER/NAME, and for any other provider give a key",
      model.key_place);
}

// A server that the owner named stands in for the provider in all things.
std::string token_url_for(const Plan& plan, const ledger::Model& model) {
  if (model.url.empty()) return plan.token_url;
  return http::Url::parse(http::Url::parse(plan.token_url).value().path, model.url).value().text;
}

Json ask_for_tokens(const Plan& plan, const ledger::Model& model, const std::string& renewal) {
  const std::string body =
      plan.takes_json
          ? dump({{"grant_type", "refresh_token"}, {"client_id", plan.client}, {"refresh_token", renewal}})
          : fmt::format("grant_type=refresh_token&client_id={}&refresh_token={}", plan.client,
                        http::percent_encode(renewal));
  // Nothing may stop this half way, since the old tokens are void once the new ones are issued.
  const http::Response response = http::send(
      {"POST",
       token_url_for(plan, model),
       {{"Content-Type", plan.takes_json ? "application/json" : "application/x-www-form-urlencoded"}},
       body},
      {.total_seconds = 30});
  const Json tokens = parse_object(response.body);
  if (response.status == 200 && !text_in(tokens, "access_token").empty()) return tokens;
  if (response.status == 400 || response.status == 401 || response.status == 403)
    throw BadInput("its log-in cannot be renewed ({}: {}), so log in again", response.status,
                   one_line(response.body));
  throw Error("renewing its log-in failed with the status {}", response.status);
}

}  // namespace

Login read_login(const ledger::Model& model) {
  Login login{.model = model, .file = read_secret_file(model.key_place, "log-in")};
  const Json file = parse_object(login.file);
  if (file.is_null()) throw BadInput("its log-in {} is not a JSON object", model.key_place);
  const Layout layout = layout_of(file, model);
  const Json& section = member(file, layout.section.c_str());
  if (text_in(section, layout.token).empty())
    throw BadInput("its log-in {} has no `{}`, so log in again", model.key_place, layout.token);
  login.token = checked_key(text_in(section, layout.token));
  if (const std::string account = text_in(section, layout.account); !account.empty())
    login.headers.emplace_back("ChatGPT-Account-Id", checked_key(account));
  const Json& expiry = member(section, layout.expiry);
  login.is_expired =
      expiry.is_number() && expiry.get<double>() < static_cast<double>(system_clock().now_ms());
  login.only_runtime = layout.plan->only_runtime;
  login.model.model = layout.model;
  login.model.api = layout.plan->api.value_or(model.api);
  if (model.url.empty()) login.model.url = layout.plan->url;
  return login;
}

Login renew_login(const ledger::Model& model, const std::string& refused) {
  // A token for renewing works once, so two lanes must not both use it.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  Login login = read_login(model);
  Json file = parse_object(login.file);
  const Layout layout = layout_of(file, model);
  if (login.token != refused || layout.plan->token_url == nullptr) return login;
  const fs::path path = fs::canonical(model.key_place);
  if (access(path.parent_path().c_str(), W_OK) != 0)
    throw BadInput("its log-in cannot be renewed, since the daemon may not write to {}",
                   path.parent_path().native());
  Json& section = file[layout.section];
  const Json tokens = ask_for_tokens(*layout.plan, model, text_in(section, layout.renewal));
  section[layout.token] = tokens["access_token"];
  if (!text_in(tokens, "refresh_token").empty()) section[layout.renewal] = tokens["refresh_token"];
  if (section.contains("id_token") && tokens.contains("id_token")) section["id_token"] = tokens["id_token"];
  const std::int64_t now = system_clock().now_ms();
  if (section.contains(layout.expiry)) section[layout.expiry] = now + 1000 * count_in(tokens, "expires_in");
  if (file.contains("last_refresh")) file["last_refresh"] = format_time(now);
  write_privately(path, file.dump(2));
  return read_login(model);
}

}  // namespace thermite::agents
