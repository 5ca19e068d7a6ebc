#include "agents/lanes/lane_scheduler.hpp"

#include <algorithm>

#include "agents/lanes/duties.hpp"
#include "agents/lanes/ideas.hpp"
#include "agents/lanes/instructions.hpp"
#include "agents/lanes/lines.hpp"
#include "agents/lanes/model_choice.hpp"
#include "agents/lanes/spending.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "campaign/inspection.hpp"

namespace thermite::agents {
namespace {

constexpr std::int64_t kLongestPauseMs = 15 * 60'000;
// An agent that has finished may still write its last words.
constexpr std::int64_t kExitWaitMs = 30'000;
constexpr std::int64_t kUnsavedMs = 10'000;

std::string duration(std::int64_t seconds) { return format_seconds(static_cast<double>(seconds)); }

void count_miss(DataFolder& data, Lane& lane) {
  ++lane.failures;
  lane.not_before_ms = data.clock().now_ms() + back_off_ms(250, ++lane.misses, kLongestPauseMs);
}

std::string describe(const Session& session) {
  return fmt::format("session {}: {}", session.id,
                     session.task.empty() ? "a change of its own choice" : session.task);
}

}  // namespace

void LaneScheduler::tick(const std::string& hindrance) {
  Ledger& ledger = data_.ledger();
  const std::int64_t now = data_.clock().now_ms();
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
  for (const Session& session : ledger.agents.open_sessions())
    activities[session.lane] =
        guarded([&] { return watch(session, ledger.get<Lane>(session.lane), passed_ms, at_work); });
  count_working_time(at_work, passed_ms);
  if (starts_agents_ && hindrance.empty()) help_changed_campaigns();
  for (const Lane& listed : ledger.agents.lanes()) {
    const std::string activity = activities.contains(listed.id) ? activities[listed.id] : guarded([&] {
      return advance(ledger.get<Lane>(listed.id), hindrance);
    });
    // A paused lane goes on saying who paused it.
    if (activity == listed.activity || listed.state != LaneState::running) continue;
    auto lane = ledger.get<Lane>(listed.id);
    lane.activity = activity;
    ledger.save(lane);
  }
}

void LaneScheduler::help_changed_campaigns() {
  constexpr std::int64_t kEventsAtATime = 1000;
  const Ledger& ledger = data_.ledger();
  std::set<Id> changed;
  if (!last_event_) {
    for (const Campaign& campaign : ledger.campaigns.list(0, -1, false)) changed.insert(campaign.id);
    last_event_ = ledger.last_event();
  }
  for (const ledger::Event& event : ledger.events(*last_event_, kEventsAtATime)) {
    last_event_ = event.id;
    if (event.campaign != 0) changed.insert(event.campaign);
  }
  for (const Id id : changed) {
    const Campaign campaign = ledger.campaign(id);
    if (campaign.state != CampaignState::running) combiners_.erase(id);
    try {
      if (campaign.state == CampaignState::running) combiners_[id].combine(data_, campaign);
    } catch (const std::exception& failure) {
      write_log(LogLevel::warning, "campaign {}: its near misses cannot be combined: {}", id, failure.what());
    }
  }
  if (profiles_) profiles_->tick(changed);
}

std::string LaneScheduler::watch(Session session, const Lane& lane, std::int64_t passed_ms,
                                 std::set<Id>& at_work) {
  const std::int64_t now = data_.clock().now_ms();
  if (!running_.contains(session.id)) {
    end_session(data_, session.id, SessionOutcome::interrupted, "the daemon was restarted");
    host_.salvage(order_of(data_, session));
    running_[session.id] = {};
    return fmt::format("keeping what session {} left", session.id);
  }
  Running& running = running_[session.id];
  if (session.outcome) {
    if (running.concluded_ms == 0) running.concluded_ms = now;
    if (!ended_well(session) || now - running.concluded_ms >= kExitWaitMs) host_.stop(session.id);
    return "ending " + describe(session);
  }
  const SessionStatus status = host_.status(session.id);
  if (status.waits_for.empty()) {
    running.worked_ms += passed_ms;
    at_work.insert(session.campaign);
  }
  const std::int64_t silent_ms = std::min(now - status.last_sign_ms, running.worked_ms);
  const std::string cause =
      campaign_hindrance(data_, data_.ledger().campaign(session.campaign), session.role);
  if (!cause.empty()) {
    end_session(data_, session.id, SessionOutcome::interrupted, cause);
  } else if (running.worked_ms > 1000 * lane.most_session_seconds) {
    end_session(data_, session.id, SessionOutcome::hung,
                fmt::format("it was still at work after {} (max_session_seconds)",
                            duration(lane.most_session_seconds)));
  } else if (status.waits_for.empty() && passed_ms > 0 && silent_ms > 1000 * lane.most_silence_seconds) {
    end_session(data_, session.id, SessionOutcome::hung,
                fmt::format("it gave no sign of life for {} (max_silence_seconds)",
                            duration(lane.most_silence_seconds)));
  }
  return status.waits_for.empty() ? "working in " + describe(session)
                                  : fmt::format("waiting in session {}: {}", session.id, status.waits_for);
}

void LaneScheduler::read_verdict(Lane& lane) {
  const Attempt attempt = data_.ledger().attempt(*lane.awaited);
  // Until the project is mended, which is this lane's job, nothing else is judged.
  const bool is_stuck = attempt.kind != AttemptKind::repair &&
                        campaign::needs_repair(data_.ledger(), data_.ledger().campaign(lane.campaign));
  if (!attempt.ruling && attempt.state != ledger::AttemptState::held && !is_stuck) return;
  if (is_tuner(lane)) {
    // Its failures cost nothing, and no advice would help it.
    lane.awaited.reset();
    data_.ledger().save(lane);
    return;
  }
  using enum Verdict;
  const bool is_stale =
      attempt.verdict && std::set{duplicate, forbidden, unchanged}.contains(*attempt.verdict);
  const bool has_failed =
      attempt.verdict &&
      std::set{build_failed, incorrect, crashed, limit_exceeded}.contains(*attempt.verdict);
  data_.ledger().atomically([&] {
    lane.awaited.reset();
    if (is_stale) {
      count_miss(data_, lane);
    } else {
      lane.misses = 0;
      lane.failures = has_failed ? lane.failures + 1 : 0;
    }
    plan_after(data_, lane, attempt);
    follow_verdict(data_, last_session(data_.ledger(), lane), attempt);
    data_.ledger().save(lane);
    if (is_stale || has_failed)
      watch_failures(
          data_, lane.id,
          fmt::format("attempt {} was {}: {}", attempt.id, attempt.verdict, one_line(attempt.reason)));
    watch_plateau(data_, data_.ledger().campaign(lane.campaign));
  });
  lane = data_.ledger().get<Lane>(lane.id);
}

std::string LaneScheduler::advance(Lane lane, const std::string& hindrance) {
  if (lane.awaited) read_verdict(lane);
  if (lane.state != LaneState::running) return lane.activity;
  const Campaign campaign = data_.ledger().campaign(lane.campaign);
  const std::string cause = hindrance.empty() ? campaign_hindrance(data_, campaign, lane.role) : hindrance;
  if (!cause.empty()) return "waiting, because " + cause;
  if (lane.awaited) return fmt::format("waiting for the verdict on attempt {}", *lane.awaited);
  return is_tuner(lane) ? start_tuner(campaign, lane) : start_agent(campaign, lane);
}

std::string LaneScheduler::start_tuner(const Campaign& campaign, const Lane& lane) {
  const Ledger& ledger = data_.ledger();
  if (const std::string lack = lack_of_champion(ledger, campaign); !lack.empty())
    return "waiting for " + lack;
  // What is queued may change the champion, and another tuner's proposal is about to be queued.
  const auto is_tuning = [&](const Session& other) {
    return other.campaign == campaign.id && other.runtime == ledger::kTunerRuntime;
  };
  if (ledger.attempts.has_work(campaign.id) || std::ranges::any_of(ledger.agents.open_sessions(), is_tuning))
    return "waiting for the queue to run empty";
  const std::optional<std::int64_t> left = proposals_left(ledger, lane);
  if (std::optional<Work> work = left == 0 ? std::nullopt : tuner_.propose(data_, campaign))
    return start(begin_tuning(data_, campaign, lane, std::move(*work)));
  if (!left) return "waiting for a change of the code or the kit, since it finds no untried setting";
  set_lane_state(data_, lane.id, LaneState::removed,
                 {kCode, left == 0 ? "it has made its proposals" : "it finds no untried setting"});
  return ledger.get<Lane>(lane.id).activity;
}

std::string LaneScheduler::start_agent(const Campaign& campaign, const Lane& lane) {
  if (!starts_agents_) return "waiting for `thermited serve`, since this daemon starts no agents";
  const Duty& duty = duty_of(data_.kit(campaign.id).manifest(), lane.role);
  if (const std::string lack = duty.lack_of_work(data_, campaign, lane); !lack.empty())
    return "waiting for " + lack;
  std::vector<std::string> ready;
  std::string trouble;
  for (const std::string& model : models_of(lane)) {
    const Route route = choose_model(data_, campaign, model);
    if (route.kind == Route::Kind::go) ready.push_back(model);
    if (trouble.empty()) trouble = route.cause;
  }
  if (ready.empty() && !trouble.empty()) return "waiting, because " + trouble;
  if (lane.not_before_ms > data_.clock().now_ms()) {
    const Session last = last_session(data_.ledger(), lane);
    const std::string what = last.attempt && lane.role == LaneRole::worker
                                 ? data_.ledger().attempt(*last.attempt).reason
                                 : last.detail;
    return fmt::format("waiting until {}, after {} in a row that brought nothing; the last: {}",
                       format_time(lane.not_before_ms), count_of(lane.misses, "session"), what);
  }
  if (duty.needs_agent != nullptr && !duty.needs_agent(data_, lane))
    return "waiting for " + duty.lack_of_work(data_, campaign, lane);
  if (profiles_ && duty.tools.contains(ToolKind::profile) && profiles_->is_awaited(campaign, !ready.empty()))
    return "waiting for the champion's profile";
  return start(begin_session(data_, campaign, lane,
                             ready.empty() ? "" : choose_among(data_.ledger(), campaign, ready)));
}

std::string LaneScheduler::start(const Order& order) {
  running_[order.session.id] = {};
  try {
    host_.start(order);
  } catch (const std::exception& failure) {
    finish(order.session.id, {.failure = failure.what()});
  }
  return "working in " + describe(order.session);
}

void LaneScheduler::finish(Id session_id, const Report& report) {
  Ledger& ledger = data_.ledger();
  auto session = ledger.get<Session>(session_id);
  if (session.ended_ms != 0) return;
  const Duty& duty = duty_of(data_.kit(session.campaign).manifest(), session.role);
  charge_what_is_reserved(data_, session_id);
  if (!report.failure.empty()) {
    end_session(data_, session_id, SessionOutcome::crashed, report.failure);
  } else if (!session.outcome) {
    duty.conclude(data_, session, report);
  }
  session = ledger.get<Session>(session_id);
  // The ledger is about to name it, so `git gc` must keep it.
  if (report.work && !session.attempt)
    data_.repository(session.campaign)
        .set_reference(fmt::format("refs/drafts/{}", session.lane), report.work->commit);
  auto lane = ledger.get<Lane>(session.lane);
  ledger.atomically([&] {
    session.ended_ms = std::max<std::int64_t>(data_.clock().now_ms(), 1);
    ledger.save(session);
    ledger.record(ledger::kSessionEnded, session.campaign, session.attempt,
                  {{"lane", std::to_string(lane.id)},
                   {"session", std::to_string(session_id)},
                   {"role", name_of(session.role)},
                   {"outcome", name_of(session.outcome)},
                   {"reason", session.detail}});
    if (lane.state == LaneState::removed) return;
    if (is_miss(session)) count_miss(data_, lane);
    expire_redirects(data_, lane);
    if (session.outcome == SessionOutcome::done) lane.failures = lane.misses = 0;
    if (ended_well(session) && session.usage.calls > 0) {
      constexpr std::int64_t kRemembered = 20;
      lane.usual_tokens += (static_cast<double>(session.usage.tokens()) - lane.usual_tokens) /
                           static_cast<double>(std::min(++lane.sessions, kRemembered));
    }
    if (lane.state == LaneState::running)
      lane.activity = fmt::format("session {} has just ended", session_id);
    ledger.save(lane);
    if (duty.settle != nullptr) duty.settle(data_, lane, session, report);
  });
  running_.erase(session_id);
}

void LaneScheduler::save_working_time() {
  for (const auto& [campaign, ms] : std::exchange(unsaved_ms_, {}))
    data_.ledger().campaigns.add_working_time(campaign, ms);
}

void LaneScheduler::count_working_time(const std::set<Id>& at_work, std::int64_t passed_ms) {
  std::set<Id> working = scheduler_.campaigns_being_judged();
  working.insert(at_work.begin(), at_work.end());
  for (const Id campaign : working) unsaved_ms_[campaign] += passed_ms;
  std::erase_if(unsaved_ms_, [&](const auto& unsaved) {
    const auto& [id, ms] = unsaved;
    const Campaign campaign = data_.ledger().campaign(id);
    const std::int64_t most_ms = 1000 * campaign.limits.working_seconds;
    if (working.contains(id) && ms < kUnsavedMs && (most_ms == 0 || campaign.working_ms + ms < most_ms))
      return false;
    data_.ledger().campaigns.add_working_time(id, ms);
    return true;
  });
}

}  // namespace thermite::agents
