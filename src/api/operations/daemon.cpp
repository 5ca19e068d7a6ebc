#include <algorithm>

#include "api/openapi.hpp"
#include "api/operations/table.hpp"
#include "api/views.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "campaign/backup.hpp"
#include "campaign/inspection.hpp"
#include "campaign/machines.hpp"

namespace thermite::api {
namespace {

using campaign::Lab;
using http::Lane;

constexpr double kHeartbeatSeconds = 15;

Result health(Call& call) { return {{{"status", call.service.disk().is_low() ? "disk_low" : "ok"}}}; }

Result status(Call& call) {
  std::vector<std::string> trouble;
  if (call.service.disk().is_low()) trouble.push_back(call.service.disk_trouble());
  for (const ledger::Campaign& campaign : call.ledger().campaigns(0, -1, false)) {
    const bool is_visible =
        (call.caller.role & (kOwner | kViewer)) != 0 || call.caller.campaign == campaign.id;
    if (is_visible && campaign.state == "running" && !campaign.blocked_by.empty())
      trouble.push_back(fmt::format("campaign {} is blocked: {}", campaign.id, campaign.blocked_by));
  }
  for (const ledger::Model& model : call.ledger().models()) {
    if (model.needs_owner && (call.caller.role & (kOwner | kViewer)) != 0)
      trouble.push_back(fmt::format("the model {} {}", model.name, model.trouble));
  }
  if ((call.caller.role & (kOwner | kViewer)) != 0) {
    for (const auto& [campaign, needs] : call.service.machines().hopeless())
      trouble.push_back(fmt::format("campaign {} waits for a machine with {}", campaign, needs));
    for (const ledger::Machine& machine : call.ledger().machines()) {
      if (const std::string why = call.service.machines().status(machine.id).trouble;
          !why.empty() && machine.state != "removed")
        trouble.push_back(fmt::format("machine {}: {}", machine.name, why));
    }
  }
  return {{{"version", THERMITE_VERSION},
           {"trouble", or_null(join(trouble, "\n"))},
           {"uptime_seconds", call.service.uptime_seconds()},
           {"disk_free_bytes", call.service.disk().free_bytes()},
           {"data", call.caller.role == kOwner ? Json(call.service.lab().folder().native()) : Json()},
           {"last_event", call.ledger().last_event()},
           {"name", call.caller.name},
           {"role", role_names(call.caller.role).front()},
           {"campaign", or_null(call.caller.campaign)}}};
}

Result event_stream(const Call& call, Id from) {
  const auto next_events = [call, after = from, silence = std::optional<Stopwatch>()]() mutable {
    if (!call.service.keyring().is_current(call.caller)) return http::Chunk{"", true};
    std::string text;
    for (const ledger::Event& event :
         call.ledger().events(after, call.integer("limit"), call.optional_integer("campaign"))) {
      text += fmt::format("id: {}\ndata: {}\n\n", event.id, to_text(event));
      after = event.id;
    }
    // A comment, which keeps proxies patient.
    if (text.empty() && (!silence || silence->seconds() > kHeartbeatSeconds))
      text = fmt::format(": after {}\n\n", after);
    if (!text.empty()) silence.emplace();
    return http::Chunk{std::move(text)};
  };
  return {.stream = next_events, .media_type = "text/event-stream"};
}

Result events(Call& call) {
  if (call.has("campaign")) call.campaign();
  const Id after = call.text("cursor") == "latest" ? call.ledger().last_event() : call.cursor().value_or(0);
  if (call.wants_events) return event_stream(call, after);
  const std::vector<ledger::Event> found =
      call.ledger().events(after, call.integer("limit"), call.optional_integer("campaign"));
  return page_of(found,
                 std::ssize(found) == call.integer("limit") ? std::optional(found.back().id) : std::nullopt);
}

Result create_token(Call& call) {
  const std::string secret = new_secret();
  ledger::Token token{.name = campaign::checked_line("name", call.text("name")),
                      .role = call.text("role"),
                      .hash = sha256(secret)};
  if ((token.role == "agent") != call.has("campaign"))
    throw BadInput("an agent's token needs a campaign, and no other takes one");
  if (call.has("campaign")) token.campaign = call.campaign().id;
  call.service.write([&](Lab& lab) {
    const auto has_the_name = [&](const ledger::Token& other) {
      return other.name == token.name && !other.revoked_ms;
    };
    const bool is_ours = token.name == "thermite" || token.name == "supervisor" || token.name == "planner" ||
                         token.name.starts_with("lane ") || lab.ledger().find_launch(token.name);
    if (is_ours || std::ranges::any_of(lab.ledger().tokens(), has_the_name))
      throw Conflict("the name {} is taken, and the record must tell authors apart", in_quotes(token.name));
    // A rig that is started by hand names its machine after its token.
    if (token.role == "rig" &&
        lab.ledger().find_machine(token.name).value_or(ledger::Machine()).kind != campaign::kByHand)
      campaign::require_free_name(lab.ledger(), token.name);
    token.id = lab.ledger().add_token(token, call.caller.name);
    call.service.reload_tokens(lab);
  });
  Json result = view(call.ledger().token(token.id));
  result["token"] = secret;
  return {result};
}

Result list_tokens(Call& call) {
  Json items;
  for (const ledger::Token& token : call.ledger().tokens()) items.push_back(view(token));
  return {page(std::move(items), {})};
}

Result revoke_token(Call& call) {
  call.service.write([&](Lab& lab) {
    const ledger::Token token = lab.ledger().token(call.integer("id"));
    lab.ledger().revoke_token(token.id, call.caller.name);
    call.service.reload_tokens(lab, token.name == kOwnerName && !token.revoked_ms);
  });
  return {view(call.ledger().token(call.integer("id")))};
}

Result back_up(Call& call) {
  campaign::back_up(call.service.lab().folder(), call.text("to"));
  return {{{"path", fs::absolute(call.text("to")).native()}}};
}

Result verify(Call& call) {
  const std::vector<std::string> problems = campaign::verify_folder(call.service.lab().folder());
  return {{{"whole", problems.empty()}, {"problems", problems}}};
}

}  // namespace

std::vector<Operation> daemon_operations() {
  return {{.name = "get_health",
           .method = "GET",
           .path = "/healthz",
           .command = "daemon health",
           .about = "Ask whether the daemon answers. Needs no token",
           .roles = kAllTokens | kStranger,
           .returns = "Health",
           .run = health},
          {.name = "get_status",
           .method = "GET",
           .path = "/api/v1/status",
           .command = "status",
           .about = "Show the daemon's version and any trouble, and whose token this is",
           .roles = kAllTokens,
           .returns = "Status",
           .run = status},
          {.name = "get_metrics",
           .method = "GET",
           .path = "/metrics",
           .command = "daemon metrics",
           .about = "Download metrics in Prometheus's text format",
           .roles = kOwner | kViewer,
           .returns = "text/plain; version=0.0.4",
           .run = [](Call& call) { return download(describe_metrics(call.service)); }},
          {.name = "get_openapi",
           .method = "GET",
           .path = "/api/v1/openapi.json",
           .command = "daemon openapi",
           .about = "Download the OpenAPI document",
           .roles = kAllTokens,
           .returns = "application/json",
           .run = [](Call&) { return download(dump(openapi_document())); }},
          {.name = "list_events",
           .method = "GET",
           .path = "/api/v1/events",
           .command = "events",
           .about = "List the record of all changes, oldest first. With `Accept: text/event-stream` it goes "
                    "on live, and resumes from `Last-Event-ID`",
           .roles = kReaders,
           .parameters = {integer("campaign", "Only this campaign's"), limit(100),
                          text("cursor", "Start after this event's id, or `latest` for new ones only")},
           .returns = "EventPage",
           .run = events},
          {.name = "create_token",
           .method = "POST",
           .path = "/api/v1/tokens",
           .command = "token create",
           .about = "Make a token. Only its hash is stored",
           .parameters = {text("name", "The author of whatever it does").required(),
                          text("role", "What it may do").one_of(role_names(kAllTokens)).required(),
                          integer("campaign", "An agent's campaign")},
           .returns = "NewToken",
           .status = 201,
           .lane = Lane::write,
           .run = create_token},
          {.name = "list_tokens",
           .method = "GET",
           .path = "/api/v1/tokens",
           .command = "token list",
           .about = "List the tokens, without their secrets",
           .returns = "TokenPage",
           .run = list_tokens},
          {.name = "revoke_token",
           .method = "DELETE",
           .path = "/api/v1/tokens/{id}",
           .command = "token revoke",
           .about = "Revoke a token, with its streams and links. If it is the one in owner.token, that file "
                    "gets a new one",
           .parameters = {integer("id", "The token's id").required()},
           .returns = "Token",
           .lane = Lane::write,
           .run = revoke_token},
          {.name = "back_up",
           .method = "POST",
           .path = "/api/v1/backups",
           .command = "daemon backup",
           .about = "Copy the data folder while work goes on",
           .parameters = {path("to", "A new folder on the daemon's machine").required()},
           .returns = "Folder",
           .status = 201,
           .lane = http::Lane::transfer,
           .run = back_up},
          {.name = "verify",
           .method = "POST",
           .path = "/api/v1/verify",
           .command = "daemon verify",
           .about = "Check that the ledger, its hash chain, the kits and the git objects are whole",
           .returns = "Verification",
           .lane = http::Lane::transfer,
           .run = verify}};
}

}  // namespace thermite::api
