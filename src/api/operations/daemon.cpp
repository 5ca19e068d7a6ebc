#include <algorithm>

#include "api/operation.hpp"
#include "api/operations/table.hpp"
#include "api/views.hpp"
#include "base/text.hpp"
#include "campaign/backup.hpp"

namespace thermite::api {
namespace {

constexpr double kHeartbeatSeconds = 15;

Result health(Call& call) { return {{{"status", call.service.disk().is_low() ? "disk_low" : "ok"}}}; }

std::vector<Trouble> troubles_for(const Call& call) {
  std::vector<Trouble> all;
  const bool is_person = (call.caller.role & kPeople) != 0;
  if (call.service.disk().is_low()) all.push_back({Concern::disk, call.service.disk_trouble()});
  for (const ledger::Campaign& campaign : call.ledger().campaigns.list(0, -1, false)) {
    const bool is_visible = is_person || call.caller.campaign == campaign.id;
    if (is_visible && campaign.state == ledger::CampaignState::running && !campaign.blocked_by.empty())
      all.push_back(
          {Concern::campaign, fmt::format("campaign {} is blocked: {}", campaign.id, campaign.blocked_by)});
  }
  if (!is_person) return all;
  for (const ledger::Model& model : call.ledger().agents.models()) {
    if (model.needs_owner)
      all.push_back({Concern::model, fmt::format("the model {} {}", model.name, model.trouble)});
    if (const Json serving = call.service.served_models().describe(model.name);
        text_in(serving, "state") == "failed")
      all.push_back({Concern::model, fmt::format("the model {} cannot be loaded: {}", model.name,
                                                 text_in(serving, "trouble"))});
  }
  for (const std::string& failure : call.service.failures())
    all.push_back({Concern::daemon, failure + "; this is tried again"});
  for (const auto& [campaign, needs] : call.service.machines().hopeless())
    all.push_back({Concern::queue, fmt::format("campaign {} waits for a machine with {}", campaign, needs)});
  for (const ledger::Machine& machine : call.ledger().machines.list()) {
    const std::string why = call.service.machines().status(machine.id).trouble;
    if (!why.empty() && machine.state != ledger::MachineState::removed)
      all.push_back({Concern::machine, fmt::format("machine {}: {}", machine.name, why)});
  }
  return all;
}

Result status(Call& call) {
  const std::vector<Trouble> troubles = troubles_for(call);
  std::vector<std::string> lines;
  std::ranges::transform(troubles, std::back_inserter(lines), &Trouble::text);
  return {{{"version", THERMITE_VERSION},
           {"trouble", or_null(join(lines, "\n"))},
           {"troubles", troubles},
           {"uptime_seconds", call.service.uptime_seconds()},
           {"disk_free_bytes", call.service.disk().free_bytes()},
           {"data", call.caller.role == kOwner ? Json(call.service.data().folder().native()) : Json()},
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
      text += fmt::format("id: {}\ndata: {}\n\n", event.id, to_text(ledger::fields_of(event)));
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
  const bool is_full = std::ssize(found) == call.integer("limit");
  return written_page(found, is_full ? std::optional(found.back().id) : std::nullopt);
}

Result back_up(Call& call) {
  campaign::back_up(call.service.data().folder(), call.text("to"));
  return {{{"path", fs::absolute(call.text("to")).native()}}};
}

Result verify(Call& call) {
  const std::vector<std::string> problems = campaign::verify_folder(call.service.data().folder());
  return {{{"whole", problems.empty()}, {"problems", problems}}};
}

Result show_metrics(Call& call) { return download(describe_metrics(call.service)); }

}  // namespace

std::vector<Operation> daemon_operations() {
  return {Entry("get_health", "GET /healthz", "daemon health")
              .about("Ask whether the daemon answers. Needs no token")
              .open_to(kAllTokens | kChat | kStranger)
              .gives("Health", health),
          Entry("get_status", "GET /api/v1/status", "status")
              .about("Show the daemon's version and any trouble, and whose token this is")
              .open_to(kAllTokens)
              .gives("Status", status),
          Entry("get_metrics", "GET /metrics", "daemon metrics")
              .about("Download metrics in Prometheus's text format")
              .open_to(kPeople)
              .gives("text/plain; version=0.0.4", show_metrics),
          Entry("get_openapi", "GET /api/v1/openapi.json", "daemon openapi")
              .about("Download the OpenAPI document")
              .open_to(kAllTokens)
              .gives("application/json", [](Call&) { return download(dump(openapi_document())); }),
          Entry("list_events", "GET /api/v1/events", "events")
              .about("List the record of all changes, oldest first. With `Accept: text/event-stream` it goes "
                     "on live, and resumes from `Last-Event-ID`")
              .open_to(kReaders)
              .takes({integer("campaign", "Only this campaign's"), limit(100),
                      text("cursor", "Start after this event's id, or `latest` for new ones only")})
              .gives("EventPage", events),
          Entry("back_up", "POST /api/v1/backups", "daemon backup")
              .about("Copy the data folder while work goes on")
              .takes({path("to", "A new folder on the daemon's machine").required()})
              .on(Threads::transfer)
              .gives("Folder", back_up, 201),
          Entry("verify", "POST /api/v1/verify", "daemon verify")
              .about("Check that the ledger, its hash chain, the kits and the git objects are whole")
              .on(Threads::transfer)
              .gives("Verification", verify)};
}

}  // namespace thermite::api
