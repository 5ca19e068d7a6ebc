#include "agents/crew/crew.hpp"

#include <algorithm>

#include "agents/crew/ideas.hpp"
#include "agents/crew/instructions.hpp"
#include "agents/crew/orders.hpp"
#include "agents/crew/research.hpp"
#include "agents/crew/supervisor.hpp"
#include "agents/crew/switchboard.hpp"
#include "base/text.hpp"
#include "campaign/inspection.hpp"

namespace thermite::agents {
namespace {

using ledger::Lane;
using ledger::Session;

constexpr std::int64_t kLongestPauseMs = 15 * 60'000;
// An agent with a log-in reports its usage as it exits.
constexpr std::int64_t kFarewellMs = 30'000;
constexpr std::int64_t kUnsavedMs = 10'000;
constexpr std::int64_t kMostMissesOfAnErrand = 3;

std::string duration(std::int64_t seconds) { return format_seconds(static_cast<double>(seconds)); }

void count_miss(Lab& lab, Lane& lane) {
  ++lane.failures;
  lane.not_before_ms =
      lab.clock().now_ms() +
      std::min<std::int64_t>(std::int64_t{250} << std::min<std::int64_t>(++lane.misses, 20), kLongestPauseMs);
}

std::string describe(const Session& session) {
  return fmt::format("session {}: {}", session.id,
                     session.task.empty() ? "a change of its own choice" : session.task);
}

// The outcome of a session that nobody ended.
void conclude(Lab& lab, const Session& session, const Report& report) {
  if (!report.failure.empty()) return end_session(lab, session.id, "crashed", report.failure);
  const std::string remark = report.remark.empty() ? "" : "; " + report.remark;
  if (session.role == "planner" || session.role == "supervisor")
    return end_session(lab, session.id, "done", report.remark);
  if (session.role != "worker")
    return end_session(lab, session.id, "no_change", "the agent ended without an answer" + remark);
  if (is_research(lab, session.campaign)) return end_research(lab, session, report.remark);
  if (!report.work)
    return end_session(lab, session.id, "no_change", "the agent ended without changing a file" + remark);
  if (!campaign::is_open(lab.ledger().campaign(session.campaign)))
    return end_session(lab, session.id, "interrupted", "the campaign was stopped");
  submit_work(lab, session.id, *report.work);
}

void settle_worker(Lab& lab, Lane& lane, const Session& session, const Report& report) {
  if (session.attempt) {
    lane.awaited = session.attempt;
    lane.draft.clear();
  } else if (session.outcome == "done" && lane.idea) {
    auto idea = lab.ledger().get<ledger::Idea>(*std::exchange(lane.idea, {}));
    idea.state = "tried";
    lab.ledger().save(idea);
  } else if (session.keeps_edits) {
    // An agent that was cut short may never have seen the earlier edits.
    if (report.work || session.outcome == "no_change") lane.draft = report.work ? report.work->commit : "";
    if (lane.draft.empty()) return_idea(lab, lane, session.outcome == "no_change");
  }
}

void settle_errand(Lab& lab, Lane& lane, const Session& session) {
  ledger::Ledger& ledger = lab.ledger();
  const bool is_done = session.outcome == "done";
  const bool is_over = is_done || lane.misses >= kMostMissesOfAnErrand;
  if (lane.role == "planner" && is_over) lane.seen = ledger.campaign(lane.campaign).judged;
  if (lane.role == "supervisor" && is_over) {
    for (ledger::Alert alert : ledger.open_alerts(lane.campaign)) {
      alert.is_open = alert.session != session.id;
      ledger.save(alert);
    }
  }
  if (std::optional<ledger::Audit> audit = ledger.find_audit(session.attempt.value_or(0));
      audit && session.outcome != "interrupted") {
    ++audit->tries;
    ledger.save(*audit);
  }
}

}  // namespace

void Crew::tick(const std::string& hindrance) {
  ledger::Ledger& ledger = lab_.ledger();
  const std::int64_t now = lab_.clock().now_ms();
  const std::int64_t gap = now - std::exchange(last_tick_ms_, now).value_or(now);
  const std::int64_t passed_ms = gap < 0 || gap > kLongestTickMs ? 0 : gap;

  std::map<Id, std::string> activities;  // By lane.
  std::set<Id> at_work;
  // One campaign's damaged kit or repository must not stop the others.
  const auto guarded = [](const std::function<std::string()>& step) {
    try {
      return step();
    } catch (const std::exception& failure) {
      return fmt::format("waiting for this to be mended: {}", failure.what());
    }
  };
  for (const Session& session : ledger.open_sessions())
    activities[session.lane] =
        guarded([&] { return watch(session, ledger.get<Lane>(session.lane), passed_ms, at_work); });
  count_working_time(at_work, passed_ms);
  for (const Lane& listed : ledger.lanes()) {
    const std::string activity = activities.contains(listed.id) ? activities[listed.id] : guarded([&] {
      return advance(ledger.get<Lane>(listed.id), hindrance);
    });
    if (activity == listed.activity) continue;
    auto lane = ledger.get<Lane>(listed.id);
    lane.activity = activity;
    ledger.save(lane);
  }
}

std::string Crew::watch(Session session, const Lane& lane, std::int64_t passed_ms, std::set<Id>& at_work) {
  const std::int64_t now = lab_.clock().now_ms();
  if (!running_.contains(session.id)) {
    end_session(lab_, session.id, "interrupted", "the daemon was restarted");
    workshop_.salvage(order_of(lab_, session));
    running_[session.id] = {};
    return fmt::format("keeping what session {} left", session.id);
  }
  Running& running = running_[session.id];
  if (!session.outcome.empty()) {
    if (running.concluded_ms == 0) running.concluded_ms = now;
    // A campaign that waits for its repair is otherwise left alone for minutes.
    if (session.attempt && !std::exchange(running.is_queued, true) &&
        lab_.ledger().attempt(*session.attempt).kind == "repair")
      scheduler_.reconsider(session.campaign);
    const bool ended_well = session.outcome == "submitted" || session.outcome == "done";
    if (!ended_well || now - running.concluded_ms >= kFarewellMs) workshop_.stop(session.id);
    return "ending " + describe(session);
  }
  const Pulse pulse = workshop_.pulse(session.id);
  if (pulse.waits_for.empty()) {
    running.worked_ms += passed_ms;
    at_work.insert(session.campaign);
  }
  const std::int64_t silent_ms = std::min(now - pulse.last_sign_ms, running.worked_ms);
  if (const std::string cause =
          campaign_hindrance(lab_, lab_.ledger().campaign(session.campaign), session.role);
      !cause.empty()) {
    end_session(lab_, session.id, "interrupted", cause);
  } else if (running.worked_ms > 1000 * lane.most_session_seconds) {
    end_session(lab_, session.id, "hung",
                fmt::format("it was still at work after {} (max_session_seconds)",
                            duration(lane.most_session_seconds)));
  } else if (pulse.waits_for.empty() && passed_ms > 0 && silent_ms > 1000 * lane.most_silence_seconds) {
    end_session(lab_, session.id, "hung",
                fmt::format("it gave no sign of life for {} (max_silence_seconds)",
                            duration(lane.most_silence_seconds)));
  }
  return pulse.waits_for.empty() ? "working in " + describe(session)
                                 : fmt::format("waiting in session {}: {}", session.id, pulse.waits_for);
}

void Crew::read_verdict(Lane& lane) {
  const ledger::Attempt attempt = lab_.ledger().attempt(*lane.awaited);
  // Until the project is mended, which is this lane's job, nothing else is judged.
  const bool is_stuck = attempt.kind != "repair" &&
                        campaign::needs_repair(lab_.ledger(), lab_.ledger().campaign(lane.campaign));
  if (!attempt.ruling && attempt.state != "held" && !is_stuck) return;
  const bool is_stale =
      attempt.verdict == "duplicate" || attempt.verdict == "forbidden" || attempt.verdict == "unchanged";
  const bool has_failed =
      std::set<std::string>{"build_failed", "incorrect", "crashed", "limit_exceeded"}.contains(
          attempt.verdict);
  lab_.ledger().atomically([&] {
    lane.awaited.reset();
    if (is_stale) {
      count_miss(lab_, lane);
    } else {
      lane.misses = 0;
      lane.failures = has_failed ? lane.failures + 1 : 0;
    }
    plan_after(lab_, lane, attempt);
    lab_.ledger().save(lane);
    if (is_stale || has_failed)
      watch_failures(
          lab_, lane.id,
          fmt::format("attempt {} was {}: {}", attempt.id, attempt.verdict, one_line(attempt.reason)));
    watch_plateau(lab_, lab_.ledger().campaign(lane.campaign));
  });
  lane = lab_.ledger().get<Lane>(lane.id);
}

std::string Crew::advance(Lane lane, const std::string& hindrance) {
  if (lane.awaited) read_verdict(lane);
  if (lane.state != "running") return lane.activity.starts_with("paused") ? lane.activity : "paused";
  const ledger::Campaign campaign = lab_.ledger().campaign(lane.campaign);
  if (const std::string cause = hindrance.empty() ? campaign_hindrance(lab_, campaign, lane.role) : hindrance;
      !cause.empty())
    return "waiting, because " + cause;
  if (lane.awaited) return fmt::format("waiting for the verdict on attempt {}", *lane.awaited);
  if (const std::string lack = lack_of_work(lab_, campaign, lane); !lack.empty())
    return "waiting for " + lack;
  if (const Route route =
          lane.model.empty() ? Route{Route::Kind::go} : choose_model(lab_, campaign, lane.model);
      route.kind != Route::Kind::go)
    return "waiting, because " + route.cause;
  if (lane.not_before_ms > lab_.clock().now_ms()) {
    const auto last = lab_.ledger().get<Session>(*lane.session);
    const std::string what =
        last.attempt && lane.role == "worker" ? lab_.ledger().attempt(*last.attempt).reason : last.detail;
    return fmt::format("waiting until {}, after {} in a row that brought nothing; the last: {}",
                       format_time(lane.not_before_ms), count_of(lane.misses, "session"), what);
  }
  const std::optional<Order> order = begin_session(lab_, campaign, std::move(lane));
  if (!order) return "waiting for a win to audit";
  running_[order->session.id] = {};
  try {
    workshop_.start(*order);
  } catch (const std::exception& failure) {
    finish(order->session.id, {.failure = failure.what()});
  }
  return "working in " + describe(order->session);
}

void Crew::finish(Id session_id, const Report& report) {
  ledger::Ledger& ledger = lab_.ledger();
  auto session = ledger.get<Session>(session_id);
  if (session.ended_ms != 0) return;
  if (session.outcome.empty()) conclude(lab_, session, report);
  session = ledger.get<Session>(session_id);
  // The ledger is about to name it, so `git gc` must keep it.
  if (report.work && !session.attempt)
    lab_.repository(session.campaign)
        .set_reference(fmt::format("refs/drafts/{}", session.lane), report.work->commit);
  auto lane = ledger.get<Lane>(session.lane);
  const bool ended_well = session.outcome == "submitted" || session.outcome == "done";
  const bool is_miss = !ended_well && (session.outcome != "interrupted" || session.is_suspect);
  ledger.atomically([&] {
    session.ended_ms = std::max<std::int64_t>(lab_.clock().now_ms(), 1);
    ledger.save(session);
    ledger.record(ledger::kSessionEnded, session.campaign, session.attempt,
                  {{"lane", std::to_string(lane.id)},
                   {"session", std::to_string(session_id)},
                   {"role", session.role},
                   {"outcome", session.outcome},
                   {"reason", session.detail}});
    if (lane.state == "removed") return;
    if (is_miss) count_miss(lab_, lane);
    expire_redirects(lab_, lane);
    if (!ended_well && session.keeps_edits && !session.model.empty() && session.usage.calls == 0)
      take_messages_back(lab_, session);
    if (session.outcome == "done") lane.failures = lane.misses = 0;
    if (ended_well && session.usage.calls > 0) {
      constexpr std::int64_t kRemembered = 20;
      lane.usual_tokens += (static_cast<double>(session.usage.tokens()) - lane.usual_tokens) /
                           static_cast<double>(std::min(++lane.sessions, kRemembered));
    }
    lane.role == "worker" ? settle_worker(lab_, lane, session, report) : settle_errand(lab_, lane, session);
    if (lane.state == "running") lane.activity = fmt::format("session {} has just ended", session_id);
    ledger.save(lane);
    if (is_miss) watch_failures(lab_, lane.id, fmt::format("{}: {}", session.outcome, session.detail));
    if (lane.role == "drafter" && (ended_well || lane.misses >= kMostMissesOfAnErrand))
      set_lane_state(lab_, lane.id, "removed",
                     {kCode, ended_well ? "the kit is drafted" : "it could not draft the kit"});
  });
  if (session.attempt && !running_[session_id].is_queued && ledger.attempt(*session.attempt).kind == "repair")
    scheduler_.reconsider(session.campaign);
  running_.erase(session_id);
}

void Crew::count_working_time(const std::set<Id>& at_work, std::int64_t passed_ms) {
  std::set<Id> working = scheduler_.campaigns_being_judged();
  working.insert(at_work.begin(), at_work.end());
  for (const Id campaign : working) unsaved_ms_[campaign] += passed_ms;
  std::erase_if(unsaved_ms_, [&](const auto& unsaved) {
    const auto& [id, ms] = unsaved;
    const ledger::Campaign campaign = lab_.ledger().campaign(id);
    const std::int64_t most_ms = 1000 * campaign.limits.working_seconds;
    if (working.contains(id) && ms < kUnsavedMs && (most_ms == 0 || campaign.working_ms + ms < most_ms))
      return false;
    lab_.ledger().add_working_time(id, ms);
    return true;
  });
}

}  // namespace thermite::agents
