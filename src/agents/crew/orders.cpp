#include "agents/crew/orders.hpp"

#include "agents/crew/brief.hpp"
#include "agents/crew/ideas.hpp"
#include "agents/crew/instructions.hpp"
#include "agents/crew/research.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "campaign/inspection.hpp"

namespace thermite::agents {
namespace {

// Adds what `commit` changed to the order's checkout. False if that conflicts.
bool carry_over(repo::Repository& git, Order& order, const std::string& commit) {
  const repo::Merge merged = git.replay(git.parent_of(commit), commit, order.start, "Work in progress");
  if (!merged.commit.empty()) order.start = merged.commit;
  return !merged.commit.empty();
}

std::string prepare_worker(Lab& lab, const ledger::Campaign& campaign, Order& order) {
  ledger::Ledger& ledger = lab.ledger();
  repo::Repository& git = lab.repository(campaign.id);
  const bool is_repair = order.is_repair = campaign::needs_repair(ledger, campaign);
  const std::optional<ledger::Idea> idea = is_repair ? std::nullopt : take_idea(lab, order.lane);
  order.session.task = is_repair ? "Make the project build and pass its checks" : "";
  bool has_edits = order.lane.draft.empty();
  if (idea) {
    order.session.task = idea->title;
    order.session.idea = idea->id;
    if (idea->first) order.session.parent = idea->first;
    for (const std::optional<Id> id : {idea->first, idea->second}) {
      if (id && has_edits)
        has_edits =
            ledger.attempt(*id).withdrawn.empty() && carry_over(git, order, ledger.attempt(*id).commit);
    }
  }
  std::string task = is_repair ? repair_task(ledger, campaign)
                               : worker_task(ledger, idea, has_edits || !order.lane.draft.empty());
  if (!idea && is_research(lab, campaign.id))
    task = "Answer an open question, or test a claim against another source.";
  const std::optional<ledger::Session> last =
      order.lane.session ? std::optional(ledger.get<ledger::Session>(*order.lane.session)) : std::nullopt;
  if (last && !last->attempt && last->outcome != "done")
    task += fmt::format("\nYour lane's last agent submitted nothing ({}: {}).", last->outcome,
                        one_line(last->detail, 300));
  if (order.lane.draft.empty()) return task;
  if (carry_over(git, order, order.lane.draft))
    return task + "\nUnfinished edits are in /work already; see `git diff`. Finish or undo them.";
  order.earlier_patch = git.diff(git.parent_of(order.lane.draft), order.lane.draft);
  return task + "\nUnfinished edits, which conflict with the new champion, are in /thermite/earlier.patch.";
}

std::string prepare_supervisor(Lab& lab, Order& order) {
  const std::vector<ledger::Alert> alerts = lab.ledger().open_alerts(order.lane.campaign);
  order.session.task = one_line(alerts.front().text);
  for (ledger::Alert alert : alerts) {
    alert.session = order.session.id;
    lab.ledger().save(alert);
  }
  return supervisor_task(lab.ledger(), order.lane.campaign, alerts);
}

std::string prepare_auditor(Lab& lab, Order& order, AuditCase audit) {
  order.session.task = fmt::format("Audit attempt {}", audit.audit.id);
  order.session.attempt = audit.audit.id;
  order.start = audit.commit;
  order.audit_code = random_hex(8);
  audit.audit.session = order.session.id;
  lab.ledger().save(audit.audit);
  return auditor_task(audit, order.audit_code);
}

}  // namespace

std::string lack_of_work(Lab& lab, const ledger::Campaign& campaign, const ledger::Lane& lane) {
  const ledger::Ledger& ledger = lab.ledger();
  if (lane.role == "drafter") return {};
  if (lane.role == "auditor" && is_research(lab, campaign.id))
    return claims_to_review(ledger, campaign.id).empty() ? "a claim to review" : "";
  if (lane.role == "auditor") return ledger.waiting_audits(campaign.id).empty() ? "a win to audit" : "";
  if (lane.role == "supervisor")
    return ledger.open_alerts(campaign.id).empty() ? "trouble; there is none" : "";
  if (lane.role == "worker" && campaign::needs_repair(ledger, campaign)) {
    return ledger.tallies(campaign.id).contains("held") ? "a decision on the repair that is held" : "";
  }
  if (!campaign.blocked_by.empty()) return "the champion to work: " + campaign.blocked_by;
  if (!ledger.is_calibrated(campaign.id)) return "the judge's first look at the champion";
  return lane.role == "worker" || needs_ideas(ledger, campaign, lane)
             ? ""
             : "the queue of ideas to run low, and for new verdicts";
}

Order order_of(Lab& lab, const ledger::Session& session) {
  ledger::Ledger& ledger = lab.ledger();
  Order order{session, ledger.get<ledger::Lane>(session.lane), ledger.find_model(session.model),
              lab.job(session.campaign, judge::Purpose::compare)};
  order.start = order.job.champion = order.job.candidate = session.base;
  if (const std::optional<judge::Judgement> check =
          campaign::champion_check(ledger, ledger.campaign(session.campaign)))
    order.rewritten = check->rewritten;
  return order;
}

std::optional<Order> begin_session(Lab& lab, const ledger::Campaign& campaign, ledger::Lane lane) {
  ledger::Ledger& ledger = lab.ledger();
  const std::int64_t context_tokens = ledger.find_model(lane.model).value_or(ledger::Model()).context_tokens;
  const bool audits = lane.role == "auditor" && !is_research(lab, campaign.id);
  std::optional<AuditCase> audit =
      audits ? next_audit(lab, campaign.id, kBytesPerToken * context_tokens / 2) : std::nullopt;
  if (audits && !audit) return std::nullopt;
  Order order = order_of(lab, {.campaign = campaign.id,
                               .lane = lane.id,
                               .role = lane.role,
                               .runtime = lane.runtime,
                               .model = lane.model,
                               .base = campaign.champion,
                               .parent = campaign.champion_attempt,
                               .started_ms = lab.clock().now_ms()});
  ledger.atomically([&] {
    order.session.id = ledger.save(order.session);
    BriefRequest request{campaign, lane, "", instructions_for(ledger, campaign.id, lane.id)};
    request.lane.brief_tokens = std::min(lane.brief_tokens, context_tokens / 4);
    if (lane.role == "worker") {
      request.task = prepare_worker(lab, campaign, order);
      request.subject = order.session.task;
    } else if (lane.role == "supervisor") {
      request.task = prepare_supervisor(lab, order);
    } else if (audit) {
      request.task = prepare_auditor(lab, order, std::move(*audit));
    } else if (lane.role == "auditor") {
      order.session.task = "Review claims";
      request.task = begin_review(lab, order.session);
    } else if (lane.role == "drafter") {
      order.session.task = "Draft the kit";
      request.task = drafter_task();
    } else {
      order.session.task = "Fill the queue of ideas";
    }
    order.brief = write_brief(lab, request);
    if (!request.instructions.empty()) order.told_through = request.instructions.back().id;
    mark_delivered(lab, request.instructions, order.session.id);
    order.lane.session = ledger.save(order.session);
    ledger.save(order.lane);
    ledger.record(ledger::kSessionStarted, campaign.id, {},
                  {{"lane", std::to_string(lane.id)},
                   {"session", std::to_string(order.session.id)},
                   {"role", lane.role},
                   {"title", order.session.task}});
  });
  return order;
}

}  // namespace thermite::agents
