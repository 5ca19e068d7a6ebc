#include "agents/lanes/orders.hpp"

#include <functional>

#include "agents/lanes/brief.hpp"
#include "agents/lanes/duties.hpp"
#include "agents/lanes/ideas.hpp"
#include "agents/lanes/instructions.hpp"
#include "agents/lanes/tuner.hpp"
#include "campaign/inspection.hpp"

namespace thermite::agents {
namespace {

Order record_start(DataFolder& data, const Campaign& campaign, const Lane& lane, const std::string& model,
                   const std::function<void(Order&)>& prepare) {
  Ledger& ledger = data.ledger();
  Order order = order_of(data, {.campaign = campaign.id,
                                .lane = lane.id,
                                .role = lane.role,
                                .runtime = lane.runtime,
                                .model = model,
                                .base = campaign.champion,
                                .parent = campaign.champion_attempt,
                                .started_ms = data.clock().now_ms()});
  ledger.atomically([&] {
    order.session.id = ledger.save(order.session);
    prepare(order);
    order.lane.session = ledger.save(order.session);
    ledger.save(order.lane);
    ledger.record(ledger::kSessionStarted, campaign.id, {},
                  {{"lane", std::to_string(lane.id)},
                   {"session", std::to_string(order.session.id)},
                   {"role", name_of(lane.role)},
                   {"title", order.session.task}});
  });
  return order;
}

}  // namespace

Order order_of(DataFolder& data, const Session& session) {
  Ledger& ledger = data.ledger();
  Order order{session, ledger.get<Lane>(session.lane), ledger.agents.find_model(session.model),
              data.job(session.campaign, judge::Purpose::compare)};
  order.start = order.job.champion = order.job.candidate = session.base;
  if (const std::optional<judge::Judgement> check =
          campaign::champion_check(ledger, ledger.campaign(session.campaign)))
    order.rewritten = check->rewritten;
  return order;
}

Order begin_session(DataFolder& data, const Campaign& campaign, const Lane& lane, const std::string& model) {
  return record_start(data, campaign, lane, model, [&](Order& order) {
    BriefRequest request{campaign, lane, "", instructions_for(data.ledger(), campaign.id, lane.id)};
    request.lane.brief_tokens = std::min(lane.brief_tokens, order.model.value_or(Model()).context_tokens / 4);
    request.task = duty_of(order.job.kit.manifest(), lane.role).prepare(data, campaign, order);
    if (order.session.idea) request.subject = order.session.task;
    order.brief = write_brief(data, request);
    order.instructions = std::move(request.instructions);
  });
}

Order begin_tuning(DataFolder& data, const Campaign& campaign, const Lane& lane, Work work) {
  return record_start(data, campaign, lane, "", [&](Order& order) {
    return_idea(data, order.lane);  // The lane may have had an agent before.
    if (const std::optional<std::int64_t> left = proposals_left(data.ledger(), lane))
      set_proposals_left(data.ledger(), lane.id, *left - 1);
    order.session.task = work.title;
    order.work = std::move(work);
  });
}

}  // namespace thermite::agents
