// A month of a campaign, in seconds. The lane scheduler, the routing, the scheduler, the ledger and git are
// the real ones. Agents, providers, the judge and the clock are played from a seed.

#include <algorithm>
#include <iostream>
#include <random>

#include "agents/lanes/ideas.hpp"
#include "agents/lanes/instructions.hpp"
#include "agents/lanes/spending.hpp"
#include "agents/world.hpp"
#include "campaign/backup.hpp"
#include "campaign/holds.hpp"
#include "campaign/inspection.hpp"
#include "campaign/steering.hpp"

namespace thermite::agents {
namespace {

using test::holds;

// Chances: of an agent's session, of a request, and of a minute.
struct Weather {
  double crash = 0;
  double hang = 0;
  double says_done = 0;
  double rate_limit = 0;
  double outage = 0;
  double restart = 0;
};

class Month : public World, public testing::WithParamInterface<unsigned> {
 protected:
  static constexpr ledger::Usage kRequest{1, 20'000, 1000};
  static constexpr double kRequestDollars = 0.05;

  struct Agent {
    Order order;
    int requests_left = 0;
    std::int64_t last_sign_ms = 0;
    std::int64_t next_ms = 0;
    std::optional<Work> work;
    std::optional<ledger::Model> asking;  // A request in flight.
    double reserved = 0;
    std::optional<RequestTries> tries;
    std::string waits_for;
    bool is_hung = false;
    bool is_stopped = false;
  };

  Month() {
    add_model("spare");
    add_model("main", "spare");
    for (const char* role : {"worker", "worker", "worker", "planner", "supervisor", "auditor"}) add(role);
  }

  void live(const Weather& weather, double dollars) {
    weather_ = weather;
    change([&](ledger::Campaign& settings) { settings.limits.dollars = dollars; });
    for (const std::int64_t end = now_ + 30 * 24 * kHour; now_ < end && !HasFailure(); now_ += kMinute) {
      if (happens(weather.outage)) {
        const std::int64_t back_ms = now_ + between(1, 300) * kMinute;
        for (const char* name : {"main", "spare"})
          down_until_[name] = name[0] == 'm' || happens(0.5) ? back_ms : 0;
      }
      if (happens(weather.restart)) kill_the_daemon();
      // Only for speed: SQLite locks its file once for the minute, and not for each statement.
      ledger().atomically([&] {
        for (auto each = agents_.begin(); each != agents_.end();)
          each = step(each->second) ? agents_.erase(each) : std::next(each);
        judge();
        lane_scheduler_->tick();
        play_the_owner();
        if (now_ / kMinute % 7 == 0) check_lanes();
      });
    }
    check_the_books();
  }

  std::int64_t count_of(const std::string& outcome) {
    return std::ranges::count(ledger().agents.sessions(kCampaign, {}, {}, -1),
                              parse_enum<ledger::SessionOutcome>(outcome), &ledger::Session::outcome);
  }

  std::int64_t calls_of(const std::string& role) {
    std::int64_t calls = 0;
    for (const ledger::Spending& part : ledger().agents.spending(kCampaign))
      calls += name_of(part.role) == role ? part.usage.calls : 0;
    return calls;
  }

  std::set<Id> submitted_;
  int restarts_ = 0;
  int top_ups_ = 0;
  int rate_limits_ = 0;

 private:
  bool happens(double chance) { return chance > 0 && static_cast<double>(random_()) < chance * 0x1p32; }
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + random_() % (high - low + 1); }

  void start(const Order& order) override {
    if (order.lane.role == ledger::LaneRole::worker && !order.lane.draft.empty()) {
      EXPECT_TRUE(order.start != order.session.base || !order.earlier_patch.empty())
          << "kept edits were lost";
    }
    agents_.emplace(
        order.session.id,
        Agent{order, order.lane.role == ledger::LaneRole::worker ? static_cast<int>(between(2, 3)) : 2,
              now_});
  }
  void salvage(const Order& order) override {
    agents_.emplace(order.session.id,
                    Agent{.order = order, .work = checkouts_[order.session.id], .is_stopped = true});
  }
  void stop(Id session) override { agents_.at(session).is_stopped = true; }
  SessionStatus status(Id session) const override {
    return {agents_.at(session).last_sign_ms, agents_.at(session).waits_for};
  }

  void kill_the_daemon() {
    for (const auto& [session, agent] : agents_) {
      checkouts_[session] = agent.work;
      cut_off_dollars_ += agent.asking ? agent.reserved : 0;
    }
    agents_.clear();
    judging_.reset();
    now_ += between(0, 30) * kMinute;
    restart();
    ++restarts_;
  }

  // True once the agent is gone.
  bool step(Agent& agent) {
    const Id session = agent.order.session.id;
    const auto exit = [&](const std::string& failure) {
      lane_scheduler_->finish(session, {failure, "", agent.work});
      const auto ended = ledger().get<ledger::Session>(session);
      if (ended.attempt && ended.role == ledger::LaneRole::worker) submitted_.insert(*ended.attempt);
      EXPECT_TRUE(ended.attempt || !agent.work || !ended.keeps_edits ||
                  lane(ended.lane).draft == agent.work->commit || lane(ended.lane).misses >= 3);
      return true;
    };
    if (agent.asking) receive(agent);
    if (agent.is_stopped) return exit("it was stopped");
    if (agent.is_hung) return false;
    agent.last_sign_ms = now_;
    if (now_ < agent.next_ms) return false;
    if (agent.requests_left == 0) {
      if (happens(weather_.crash)) return exit("it crashed");
      agent.is_hung = happens(weather_.hang);
      if (agent.is_hung) return false;
      if (happens(weather_.says_done))
        agent.work.reset();
      else
        conclude(agent);
      return exit("");
    }
    if (!agent.tries) agent.tries = {now_};
    Route route = route_request(*data_, session, *agent.tries);
    if (route.kind == Route::Kind::go)
      route = reserve(*data_, session, route.model, {kRequest.input, kRequest.output}, *agent.tries);
    agent.waits_for = route.kind == Route::Kind::wait ? route.cause : "";
    if (route.kind != Route::Kind::go) return route.kind == Route::Kind::stop && exit("its model refused");
    EXPECT_GE(now_, limited_until_[route.model.name]) << "Retry-After was not honoured";
    EXPECT_LT(campaign().dollars, campaign().limits.dollars) << "a request began past the limit";
    agent.asking = route.model;
    agent.reserved = route.reserved;
    return false;
  }

  void receive(Agent& agent) {
    const ledger::Model model = *std::exchange(agent.asking, {});
    const bool is_down = now_ < down_until_[model.name];
    if (is_down || happens(weather_.rate_limit)) {
      const std::int64_t after_ms = is_down ? 0 : between(1, 20) * kMinute;
      limited_until_[model.name] = std::max(limited_until_[model.name], now_ + after_ms);
      rate_limits_ += is_down ? 0 : 1;
      agent.tries->failures += is_down ? 1 : 0;
      charge(*data_, agent.order.session.id, model, {}, agent.reserved);
      return record_fault(*data_, model.name,
                          {is_down ? FaultKind::outage : FaultKind::rate_limit, "fails", after_ms});
    }
    charge(*data_, agent.order.session.id, model, kRequest, agent.reserved);
    mark_delivered(*data_, agent.order.instructions, agent.order.session.id);
    clear_fault(*data_, model.name);
    ++served_;
    agent.tries.reset();
    --agent.requests_left;
    if (agent.order.lane.role != ledger::LaneRole::worker) return;
    agent.next_ms = now_ + between(12, 18) * kMinute;
    if (!agent.work)
      agent.work = edited(agent.order, fmt::format("{}.n", between(1, 12)),
                          fmt::format("Change {}", agent.order.session.id));
  }

  void conclude(const Agent& agent) {
    const ledger::Session session = ledger().get<ledger::Session>(agent.order.session.id);
    if (session.outcome) return;
    if (session.role == ledger::LaneRole::worker) {
      if (happens(0.5)) submitted_.insert(submit_work(*data_, session.id, *agent.work));
      return;
    }
    for (int i = 0; i < 6 && session.role == ledger::LaneRole::planner; ++i)
      add_idea(
          *data_,
          {.campaign = kCampaign, .title = fmt::format("Idea {}x{}", session.id, i), .author = "planner"});
    if (session.role == ledger::LaneRole::auditor &&
        ledger().attempt(*session.attempt).state == ledger::AttemptState::held)
      campaign::conclude_audit(*data_, *session.attempt, happens(0.1), "scripted", "auditor");
    if (session.role == ledger::LaneRole::supervisor) reset_lane(*data_, between(1, 3), {kSupervisor});
    end_session(*data_, session.id, ledger::SessionOutcome::done, "");
  }

  void judge() {
    if (judging_) {
      constexpr auto kOutcomes =
          std::to_array({Verdict::promoted, Verdict::inconclusive, Verdict::build_failed, Verdict::incorrect,
                         Verdict::slower, Verdict::slower, Verdict::no_gain, Verdict::no_gain,
                         Verdict::no_gain, Verdict::no_gain});
      scheduler_->finish(*judging_,
                         ruling(*judging_, kOutcomes.at(between(0, 9)), happens(0.2) ? 0.3 : 0.01));
    }
    judging_ = scheduler_->next("rig");
  }

  void play_the_owner() {
    if (now_ / kMinute % (12 * 60) != 0) return;
    for (const Id id : ledger().attempts.unfinished(kCampaign)) {
      if (const auto audit = ledger().agents.find_audit(id);
          (!audit || audit->state != ledger::AuditState::waiting) &&
          ledger().attempt(id).state == ledger::AttemptState::held)
        campaign::approve(*data_, id, "owner");
    }
    if (campaign().state == ledger::CampaignState::running) return;
    EXPECT_TRUE(holds(campaign().state_reason, "its limit of $"))
        << "only the owner's limit may end a campaign";
    EXPECT_LE(campaign().dollars, campaign().limits.dollars);
    change([](ledger::Campaign& settings) { settings.limits.dollars += 40; });
    campaign::set_state(*data_, kCampaign, ledger::CampaignState::running, {"owner"});
    lane_scheduler_->tick();
    ++top_ups_;
  }

  // Each lane is at work, or names a cause that is true.
  void check_lanes() {
    for (const ledger::Lane& each : ledger().agents.lanes()) {
      const auto says = [&](const char* words) { return each.activity.find(words) != std::string::npos; };
      const bool has_agent = each.session && agents_.contains(*each.session);
      const auto is_left_alone = [&](const char* name) {
        return ledger().agents.find_model(name)->not_before_ms > now_;
      };
      const bool is_true =
          has_agent
              ? says("session") && now_ - ledger().get<ledger::Session>(*each.session).started_ms < 3 * kHour
              : (says("campaign is paused") && campaign().state == ledger::CampaignState::paused) ||
                    (says("the verdict on") && !ledger().attempt(each.awaited.value()).ruling) ||
                    (says("the model") && is_left_alone("main") && is_left_alone("spare")) ||
                    (says("waiting until") && each.not_before_ms > now_ &&
                     each.not_before_ms <= now_ + 15 * kMinute) ||
                    (says("first look") && !ledger().machines.is_calibrated(kCampaign)) ||
                    (says("a win to audit") && ledger().agents.waiting_audits(kCampaign).empty()) ||
                    (says("trouble") && ledger().agents.open_alerts(kCampaign).empty()) ||
                    (says("queue of ideas") && !needs_ideas(ledger(), campaign(), each));
      EXPECT_TRUE(is_true) << "at minute " << now_ / kMinute << ", lane " << each.id
                           << " says: " << each.activity;
    }
  }

  void check_the_books() {
    std::vector<ledger::Attempt> attempts = ledger().attempts.list(kCampaign, 0, -1);
    EXPECT_GT(std::erase_if(attempts, [](const ledger::Attempt& attempt) { return attempt.author == kCode; }),
              0);
    EXPECT_EQ(attempts.size(), submitted_.size());
    for (const ledger::Attempt& attempt : attempts) {
      const bool is_recent = attempt.created_ms > now_ - 36 * kHour;
      EXPECT_TRUE(submitted_.contains(attempt.id) && (attempt.ruling || is_recent) &&
                  attempt.verdict != Verdict::error)
          << "attempt " << attempt.id;
    }
    for (const ledger::Idea& idea : ledger().agents.ideas(kCampaign, ledger::IdeaState::taken, {}, -1))
      EXPECT_EQ(lane(idea.lane.value()).idea, idea.id);
    EXPECT_GT(attempts.back().created_ms, now_ - 24 * kHour) << "it must be at work to the end";
    EXPECT_EQ(campaign().tokens, served_ * kRequest.tokens());
    EXPECT_NEAR(campaign().dollars, static_cast<double>(served_) * kRequestDollars + cut_off_dollars_, 1e-6);
    EXPECT_EQ(campaign::verify_folder(data_path()), std::vector<std::string>());
    std::cout << fmt::format(
        "{} attempts, {} crashes, {} hangs, {} interruptions, {} rate limits, {} restarts, {} top-ups, {} "
        "calls of the supervisor\n",
        attempts.size(), count_of("crashed"), count_of("hung"), count_of("interrupted"), rate_limits_,
        restarts_, top_ups_, calls_of("supervisor"));
  }

  std::mt19937 random_{GetParam()};
  Weather weather_;
  std::map<Id, Agent> agents_;
  std::map<Id, std::optional<Work>> checkouts_;
  std::optional<campaign::Assignment> judging_;
  std::map<std::string, std::int64_t> down_until_;
  std::map<std::string, std::int64_t> limited_until_;
  std::int64_t served_ = 0;
  double cut_off_dollars_ = 0;
};

TEST_P(Month, OfTroubleLosesNothingAndNeverIdlesWithoutACause) {
  live({.crash = 0.1, .hang = 0.05, .says_done = 0.1, .rate_limit = 0.05, .outage = 0.001, .restart = 0.002},
       40);
  EXPECT_GT(submitted_.size(), 700);
  for (const std::int64_t met : std::vector<std::int64_t>{count_of("crashed"), count_of("hung"),
                                                          count_of("no_change"), rate_limits_, restarts_})
    EXPECT_GT(met, 30);
  EXPECT_GT(top_ups_, 5);
  EXPECT_GT(calls_of("supervisor"), 0);
  EXPECT_GT(calls_of("auditor"), 0);
}

TEST_P(Month, OfHealthRarelyNeedsTheSupervisorsModel) {
  live({.crash = 0.02, .says_done = 0.02, .rate_limit = 0.01}, 1e6);
  EXPECT_GT(submitted_.size(), 2000);
  EXPECT_LT(20 * calls_of("supervisor"), submitted_.size());
}

// For other seeds, set THERMITE_SEED.
INSTANTIATE_TEST_SUITE_P(
    Seed, Month,
    testing::Values(parse_integer(std::getenv("THERMITE_SEED") != nullptr ? std::getenv("THERMITE_SEED") : "")
                        .value_or(1)));

}  // namespace
}  // namespace thermite::agents
