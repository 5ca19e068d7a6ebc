#include "agents/lanes/model_routing.hpp"

#include <algorithm>

#include "agents/lanes/sessions.hpp"
#include "base/text.hpp"

namespace thermite::agents {
namespace {

constexpr std::int64_t kMinuteMs = 60'000;
constexpr std::int64_t kLongestBackOffMs = 5 * kMinuteMs;
constexpr std::int64_t kLongestResetMs = 7 * 24 * 60 * kMinuteMs;
// Credit may be bought, or a key file renewed, without anyone telling us.
constexpr std::int64_t kRefusalPauseMs = 30 * kMinuteMs;
constexpr int kMostFailuresOfRequest = 6;

}  // namespace

std::vector<Model> fallback_chain(const Ledger& ledger, const std::string& name) {
  std::vector<Model> chain;
  for (std::optional<Model> next = ledger.agents.find_model(name);
       next && std::ranges::count(chain, next->id, &Model::id) == 0;
       next = ledger.agents.find_model(chain.back().fallback))
    chain.push_back(*next);
  return chain;
}

std::vector<std::string> models_of(const Lane& lane) {
  std::vector<std::string> names;
  for (const std::string_view name : split(lane.model, ',')) {
    if (!trim(name).empty() && std::ranges::count(names, trim(name)) == 0) names.emplace_back(trim(name));
  }
  return names;
}

std::vector<Model> models_within_reach(const Ledger& ledger, const Lane& lane) {
  std::vector<Model> models;
  for (const std::string& name : models_of(lane))
    std::ranges::move(fallback_chain(ledger, name), std::back_inserter(models));
  return models;
}

Route choose_model(DataFolder& data, const Campaign& campaign, const std::string& name) {
  std::vector<Model> chain = fallback_chain(data.ledger(), name);
  std::erase_if(chain, [&](const Model& model) { return campaign.limits.dollars > 0 && !has_prices(model); });
  if (chain.empty()) return {.cause = fmt::format("the model {} is gone, or has no prices", in_quotes(name))};
  const auto ready_ms = [now = data.clock().now_ms()](const Model& model) {
    return std::max(model.not_before_ms, now);
  };
  const Model& soonest = *std::ranges::min_element(chain, {}, ready_ms);
  if (soonest.not_before_ms <= data.clock().now_ms()) return {Route::Kind::go, soonest};
  return {Route::Kind::wait, soonest, soonest.not_before_ms,
          fmt::format("the model {} {}; it is tried again at {}{}", soonest.name, soonest.trouble,
                      format_time(soonest.not_before_ms),
                      soonest.needs_owner ? ", or once it is set again" : "")};
}

Route route_request(DataFolder& data, Id session_id, const RequestTries& tries) {
  auto session = data.ledger().get<Session>(session_id);
  if (session.outcome) return {.cause = "this session is over"};
  const Campaign campaign = data.ledger().campaign(session.campaign);
  Route route{.cause = campaign_hindrance(data, campaign, session.role)};
  if (route.cause.empty()) route = choose_model(data, campaign, session.model);
  const bool is_hopeless =
      route.kind == Route::Kind::wait &&
      (route.until_ms - tries.since_ms > kLongestHoldMs || tries.failures >= kMostFailuresOfRequest);
  if (is_hopeless) {
    route.kind = Route::Kind::stop;
    session.is_suspect = tries.failures >= kMostFailuresOfRequest && session.usage.calls > 0;
    data.ledger().save(session);
  }
  if (route.kind == Route::Kind::stop)
    end_session(data, session_id, SessionOutcome::interrupted, route.cause);
  return route;
}

void record_fault(DataFolder& data, const std::string& name, const Fault& fault) {
  std::optional<Model> model = data.ledger().agents.find_model(name);
  if (!model) return;
  const std::int64_t now = data.clock().now_ms();
  // Requests that were in flight together fail together, and that is one failure.
  if (now >= model->not_before_ms) ++model->failures;
  const bool needs_owner = fault.kind == FaultKind::refusal;
  const std::int64_t back_off = back_off_ms(500, model->failures, kLongestBackOffMs);
  const std::int64_t pause = std::max(needs_owner ? kRefusalPauseMs : back_off,
                                      std::min(fault.retry_after_ms.value_or(0), kLongestResetMs));
  const bool is_news = model->trouble.empty() || (needs_owner && !model->needs_owner);
  model->not_before_ms = std::max(model->not_before_ms, now + pause);
  model->trouble = fault.words;
  model->needs_owner = needs_owner;
  data.ledger().atomically([&] {
    data.ledger().save(*model);
    if (is_news) {
      data.ledger().record(ledger::kModelTrouble, 0, {},
                           {{"name", name},
                            {"reason", fmt::format("the model {} {}", name, fault.words)},
                            {"cause", name_of(fault.kind)},
                            {"needs", needs_owner ? "owner" : "time"}});
    }
  });
}

void clear_fault(DataFolder& data, const std::string& name, bool is_by_owner) {
  std::optional<Model> model = data.ledger().agents.find_model(name);
  if (!model || model->trouble.empty()) return;
  // An answer that was already in flight says nothing about a wait that began since.
  if (!is_by_owner && model->not_before_ms > data.clock().now_ms()) return;
  model->trouble.clear();
  model->needs_owner = false;
  model->failures = model->not_before_ms = 0;
  data.ledger().save(*model);
}

}  // namespace thermite::agents
