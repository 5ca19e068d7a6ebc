#include "agents/lanes/spending.hpp"

#include <cmath>

#include "agents/lanes/instructions.hpp"
#include "agents/lanes/sessions.hpp"
#include "campaign/limits.hpp"

namespace thermite::agents {
namespace {

constexpr std::int64_t kShortestUsefulReply = 2048;  // In tokens.
constexpr std::int64_t kLookAgainMs = 100;
constexpr double kRounding = 1e-9;  // Of dollars that were added and taken off again.

double cost_of(const Model& model, const ledger::Usage& usage) {
  // Without prices of their own, cached tokens count at the most that providers ask.
  constexpr double kCacheWriteShare = 1.25;
  const double input = model.input_price.value_or(0);
  const auto cost = [](std::int64_t tokens, double price) {
    return static_cast<double>(tokens) * price / 1e6;
  };
  return cost(usage.input, input) + cost(usage.output, model.output_price.value_or(0)) +
         cost(usage.cache_read, model.cache_read_price.value_or(input)) +
         cost(usage.cache_write, model.cache_write_price.value_or(kCacheWriteShare * input));
}

double worst_cost(const Model& model, RequestSize size) {
  return cost_of(model, {.output = size.output_tokens}) +
         std::max({cost_of(model, {.input = size.input_tokens}),
                   cost_of(model, {.cache_read = size.input_tokens}),
                   cost_of(model, {.cache_write = size.input_tokens})});
}

void add_to_reserved(Ledger& ledger, Id session_id, double dollars) {
  auto session = ledger.get<Session>(session_id);
  session.reserved = session.reserved + dollars < kRounding ? 0 : session.reserved + dollars;
  ledger.save(session);
}

Route stop_session(DataFolder& data, Id session, std::string cause) {
  end_session(data, session, SessionOutcome::interrupted, cause);
  return {.cause = std::move(cause)};
}

}  // namespace

Route reserve(DataFolder& data, Id session_id, const Model& model, RequestSize size,
              const RequestTries& tries) {
  Ledger& ledger = data.ledger();
  const Campaign campaign = ledger.campaign(ledger.get<Session>(session_id).campaign);
  if (campaign.limits.dollars == 0 || worst_cost(model, size) == 0)
    return {.kind = Route::Kind::go, .model = model, .output_tokens = size.output_tokens};
  double held = 0;
  for (const Session& other : ledger.agents.open_sessions())
    held += other.campaign == campaign.id ? other.reserved : 0;
  const double left = campaign.limits.dollars - campaign.dollars;
  if (held > 0 && worst_cost(model, size) > left - held) {
    const std::int64_t now = data.clock().now_ms();
    const std::string cause = "requests in flight may need what is left of the limit on money";
    if (now - tries.since_ms > kLongestHoldMs) return stop_session(data, session_id, cause);
    return {Route::Kind::wait, model, now + kLookAgainMs, cause};
  }
  // ChatGPT takes no limit on a reply.
  const std::int64_t shortest =
      model.key == KeySource::login ? size.output_tokens : std::min(size.output_tokens, kShortestUsefulReply);
  while (size.output_tokens > shortest && worst_cost(model, size) > left)
    size.output_tokens = std::max(size.output_tokens * 9 / 10, shortest);
  const double cost = worst_cost(model, size);
  if (cost > left) {
    const std::string reason = fmt::format(
        "it reached its limit of ${}, since ${:.2g} is left and the next request could cost ${:.2g}",
        campaign.limits.dollars, left, cost);
    if (campaign.state == CampaignState::running) campaign::pause_for_limit(data, campaign, reason);
    return stop_session(data, session_id, "the campaign is paused: " + reason);
  }
  add_to_reserved(ledger, session_id, cost);
  return {.kind = Route::Kind::go, .model = model, .output_tokens = size.output_tokens, .reserved = cost};
}

void charge(DataFolder& data, Id session_id, const Model& model, ledger::Usage usage, double reserved,
            double unseen_seconds) {
  Ledger& ledger = data.ledger();
  // A reply that broke off may have been thought about unseen for that long, which is billed all the same.
  constexpr double kMostTokensInASecond = 500;
  const double seen = cost_of(model, usage);
  const double unseen = cost_of(model, {.output = std::llround(kMostTokensInASecond * unseen_seconds)});
  usage.dollars = std::max(seen, std::min(seen + unseen, reserved));
  ledger.atomically([&] {
    if (reserved > 0) add_to_reserved(ledger, session_id, -reserved);
    if (usage.calls > 0) ledger.agents.charge(session_id, model.name, usage);
  });
  watch_cost(data, session_id);
}

void charge_what_is_reserved(DataFolder& data, Id session_id) {
  Ledger& ledger = data.ledger();
  const auto session = ledger.get<Session>(session_id);
  if (session.reserved == 0) return;
  ledger.atomically([&] {
    add_to_reserved(ledger, session_id, -session.reserved);
    ledger.agents.charge(session_id, session.model, {.calls = 1, .dollars = session.reserved});
  });
}

}  // namespace thermite::agents
