#include "agents/lanes/settings.hpp"

#include <algorithm>

#include "agents/lanes/model_routing.hpp"
#include "agents/lanes/sessions.hpp"
#include "agents/lanes/tuner.hpp"
#include "base/text.hpp"
#include "http/client.hpp"

namespace thermite::agents {
namespace {

constexpr std::size_t kMostLanes = 64;   // Of a campaign.
constexpr std::size_t kMostModels = 16;  // Of a lane.
constexpr std::size_t kMostHosts = 32;
constexpr std::size_t kMostCommandBytes = 32 * kKiB;

Model require_model(const Ledger& ledger, const std::string& name) {
  if (std::optional<Model> model = ledger.agents.find_model(name)) return *model;
  std::vector<std::string> names;
  for (const Model& model : ledger.agents.models()) names.push_back(model.name);
  throw BadInput("there is no model {}; `thermited model set` adds one{}", in_quotes(name),
                 did_you_mean(one_line(name, 60), names));
}

void check_model(const Ledger& ledger, const Model& model) {
  if (model.name.size() > 64 || model.name.starts_with('.') || !is_word(model.name, "-_."))
    throw BadInput("a model's name has up to 64 letters, digits, '-', '_' and '.', and starts with no '.'");
  if (model.model.empty() || model.model != one_line(model.model))
    throw BadInput("give `model`, the provider's name for it, in one line");
  // A log-in tells its provider.
  if (!model.is_served() && (model.key != KeySource::login || !model.url.empty()) &&
      (http::host_of(model.url).empty() || model.url.find_first_of("?# \t\r\n") != std::string::npos)) {
    throw BadInput("the url must be the API's base, such as http://127.0.0.1:8080/v1, not {}",
                   in_quotes(model.url));
  }
  if (has_credentials(model.url)) throw BadInput("the url must hold no user name or password; give a key");
  if (model.input_price.has_value() != model.output_price.has_value() ||
      (!model.input_price && (model.cache_read_price || model.cache_write_price)))
    throw BadInput("prices need both input_price and output_price; a free model has 0 for each");
  if (model.fallback == model.name) throw BadInput("a model cannot fall back to itself");
  const auto falls_back_here = [&](const Model& other) { return other.fallback == model.name; };
  if ((!model.fallback.empty() && require_model(ledger, model.fallback).key == KeySource::login) ||
      (model.key == KeySource::login && std::ranges::any_of(ledger.agents.models(), falls_back_here)))
    throw BadInput("the gateway cannot fall back to a log-in");
}

std::string checked_hosts(const std::string& list) {
  std::vector<std::string> hosts;
  for (const std::string_view host : split(list, ',')) {
    if (trim(host).empty()) continue;
    const std::optional<http::Address> address = http::parse_address(trim(host));
    if (!address || host.find_first_of("*/") != std::string_view::npos)
      throw BadInput("the host {} must be NAME or NAME:PORT, with no scheme and no wildcard",
                     in_quotes(host));
    hosts.push_back(http::format_address(address->host, address->port.value_or(443)));
  }
  if (hosts.size() > kMostHosts) throw BadInput("a lane may have {} hosts", kMostHosts);
  return join(hosts, ",");
}

void check_tuner(DataFolder& data, const Lane& lane) {
  if (lane.role != LaneRole::worker)
    throw BadInput("the tuner can only be a worker, and this is a {}", lane.role);
  if (!lane.model.empty() || !lane.command.empty() || !lane.hosts.empty())
    throw BadInput("the tuner takes no model, no command and no hosts");
  const Campaign campaign = data.ledger().campaign(lane.campaign);
  const kit::Manifest& kit = data.kit(campaign.id).manifest();
  if (kit.parameters.empty())
    throw Conflict("the kit of campaign {} has no [[parameter]] to tune", campaign.id);
  // A win may have removed a line, but a later kit was written for the code as it had become.
  require_parameters(kit, data.repository(campaign.id),
                     campaign.epoch == 1 ? campaign.baseline : campaign.champion);
}

}  // namespace

std::vector<std::string> runtime_names() {
  return {"builtin", "pi", "opencode", "codex", "claude", "command", ledger::kTunerRuntime};
}

Id set_model(DataFolder& data, Model model, const std::string& by) {
  Ledger& ledger = data.ledger();
  while (model.url.ends_with('/')) model.url.pop_back();
  // Providers' manuals often give the whole endpoint.
  for (const std::string_view endpoint : {"/chat/completions", "/responses", "/messages", "/api/chat"}) {
    if (model.url.ends_with(endpoint)) model.url.erase(model.url.rfind(endpoint));
  }
  if (std::ranges::count(model.url, '/') == 2) model.url += "/v1";
  check_model(ledger, model);
  ledger.atomically([&] {
    model.id = ledger.save(model);
    clear_fault(data, model.name, true);
    for (const Lane& lane : ledger.agents.lanes()) {
      if (std::ranges::count(models_of(lane), model.name) > 0) checked_lane(data, lane);
      require_prices(ledger, ledger.campaign(lane.campaign), {lane});
    }
    ledger.record(ledger::kModelChanged, 0, {}, {{"name", model.name}, {"model", model.model}, {"by", by}});
  });
  return model.id;
}

void remove_model(DataFolder& data, Id id, const std::string& by) {
  Ledger& ledger = data.ledger();
  const std::string name = ledger.get<Model>(id).name;
  for (const Lane& lane : ledger.agents.lanes()) {
    if (std::ranges::count(models_of(lane), name) > 0)
      throw Conflict("lane {} uses the model {}; give it another first", lane.id, name);
  }
  for (const Model& other : ledger.agents.models()) {
    if (other.fallback == name)
      throw Conflict("the model {} falls back to {}; change that first", other.name, name);
  }
  ledger.atomically([&] {
    ledger.agents.remove_model(id);
    ledger.record(ledger::kModelChanged, 0, {}, {{"name", name}, {"reason", "it was removed"}, {"by", by}});
  });
}

Lane checked_lane(DataFolder& data, Lane lane) {
  if (is_tuner(lane)) {
    check_tuner(data, lane);
    return lane;
  }
  const Ledger& ledger = data.ledger();
  const bool is_command = lane.runtime == "command";
  lane.hosts = checked_hosts(lane.hosts);
  if (is_command && trim(lane.command).empty()) throw BadInput("the runtime `command` needs a command");
  if (lane.command.size() > kMostCommandBytes) throw BadInput("a command may have 32 KiB");
  if (lane.runtime == "builtin" && !lane.command.empty())
    throw BadInput("the built-in agent takes no command; for one, choose the runtime `command`");
  const std::vector<std::string> models = models_of(lane);
  lane.model = join(models, ",");
  if (models.empty() && !is_command) throw BadInput("the runtime {} needs a model", lane.runtime);
  if (models.size() > (lane.role == LaneRole::worker ? kMostModels : 1))
    throw BadInput("a worker may have {} models, and any other role one", kMostModels);
  for (const std::string& name : models) {
    if (require_model(ledger, name).key == KeySource::login && (is_command || lane.runtime == "builtin"))
      throw BadInput("the model {} is a log-in, which only pi, opencode, codex and claude can use", name);
  }
  require_prices(ledger, ledger.campaign(lane.campaign), {lane});
  return lane;
}

Id add_lane(DataFolder& data, Lane lane, const std::string& by, std::optional<std::int64_t> most_proposals) {
  if (most_proposals && !is_tuner(lane)) throw BadInput("max_proposals is for the runtime tuner");
  Ledger& ledger = data.ledger();
  campaign::require_open(ledger.campaign(lane.campaign));
  lane = checked_lane(data, std::move(lane));
  if (const std::optional<Lane> other = ledger.agents.find_lane(lane.campaign, lane.role);
      other && lane.role != LaneRole::worker)
    throw Conflict("campaign {} already has its {}, lane {}", lane.campaign, lane.role, other->id);
  if (lane.role == LaneRole::drafter && ledger.campaign(lane.campaign).state != CampaignState::paused)
    throw Conflict("a drafter writes the kit of a campaign that has not started, and this one runs");
  if (ledger.agents.lanes(lane.campaign).size() >= kMostLanes)
    throw Conflict("a campaign may have {} lanes", kMostLanes);
  lane.created_ms = data.clock().now_ms();
  ledger.atomically([&] {
    lane.id = ledger.save(lane);
    if (most_proposals) set_proposals_left(ledger, lane.id, *most_proposals);
    ledger.record(
        ledger::kLaneChanged, lane.campaign, {},
        {{"lane", std::to_string(lane.id)},
         {"reason", fmt::format("{} joins as a {}, with {}", lane_name(lane.id), lane.role, lane.runtime)},
         {"by", by}});
  });
  return lane.id;
}

void require_prices(const Ledger& ledger, const Campaign& campaign, const std::vector<Lane>& lanes) {
  if (campaign.limits.dollars == 0) return;
  for (const Lane& lane : lanes) {
    for (const Model& model : models_within_reach(ledger, lane)) {
      if (!has_prices(model))
        throw Conflict(
            "a limit on money cannot work in campaign {}: its {} may use the model {}, which has no prices",
            campaign.id, lane.role, model.name);
    }
  }
}

}  // namespace thermite::agents
