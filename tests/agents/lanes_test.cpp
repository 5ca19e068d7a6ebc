#include "agents/lanes/brief.hpp"
#include "agents/lanes/ideas.hpp"
#include "agents/lanes/instructions.hpp"
#include "agents/lanes/spending.hpp"
#include "agents/world.hpp"
#include "campaign/steering.hpp"

namespace thermite::agents {
namespace {

using test::holds;

class Lanes : public World {
 protected:
  Lanes() {
    add_model("main");
    add("worker");
    change([](ledger::Campaign& settings) { settings.most_lines = 0; });
    judge_all(Verdict::finding);
  }

  void start(const Order& order) override { orders_.push_back(order); }
  void salvage(const Order& order) override { orders_.push_back(order); }
  void stop(Id) override {}
  SessionStatus status(Id) const override { return {now_, waits_for_}; }

  void judge_all(Verdict verdict, double gain = 0) {
    while (const auto next = scheduler_->next("rig")) scheduler_->finish(*next, ruling(*next, verdict, gain));
  }

  void pass(std::int64_t ms) {
    now_ += ms;
    lane_scheduler_->tick();
  }

  // The order of the agent that is at work by now.
  Order current() {
    pass(kMinute);
    return orders_.back();
  }

  void attempt(const std::string& file, Verdict verdict, double gain = 0) {
    const Order order = current();
    charge(*data_, order.session.id, *order.model, {1, 1000, 100});
    mark_delivered(*data_, order.instructions, order.session.id);
    lane_scheduler_->finish(order.session.id,
                            {.work = edited(order, file, fmt::format("Change {}", order.session.id))});
    judge_all(verdict, gain);
  }

  std::vector<Order> orders_;
  std::string waits_for_;
};

class Tuning : public World {
 protected:
  static constexpr Id kTuned = 2;

  Tuning() {
    const fs::path kit = scratch_.path() / "kit";
    fs::copy(test::source_folder() / "tests/kits/sum", kit, fs::copy_options::recursive);
    write_file(kit / "project/src/tuning.h", "#define A 1 /* a */\n  int b = 1;\n");
    write_file(kit / "kit.toml", read_file(kit / "kit.toml") +
                                     "[[parameter]]\nname = \"a\"\nfile = \"src/tuning.h\"\nline = \"#define "
                                     "A {}\"\nmin = 1\nmax = 32\n"
                                     "[[parameter]]\nname = \"b\"\nfile = \"src/tuning.h\"\nline = \"int b = "
                                     "{};\"\nvalues = [1, 2, 4, 8]");
    scheduler_->add_campaign(data_->create_campaign(kit));
  }

  void start(const Order& order) override { orders_.push_back(order); }
  void salvage(const Order& order) override { orders_.push_back(order); }
  void stop(Id) override {}
  SessionStatus status(Id) const override { return {now_}; }

  Id add_tuner(std::optional<std::int64_t> most_proposals) {
    return add_lane(*data_, {.campaign = kTuned, .runtime = "tuner"}, "owner", most_proposals);
  }

  std::string values_in(const std::string& commit) {
    return data_->repository(kTuned).read(commit, "src/tuning.h").value_or(repo::File{}).content;
  }

  Verdict verdict_on(const judge::Job& job) {
    const auto cost = [&](const std::string& commit) {
      const std::string text = values_in(commit);
      return std::abs(std::stoi(text.substr(10)) - 23) +
             std::abs(std::stoi(text.substr(text.find('=') + 1)) - 4);
    };
    if (values_in(job.candidate) == values_in(job.champion)) return Verdict::promoted;
    EXPECT_TRUE(seen_.insert(values_in(job.candidate)).second) << values_in(job.candidate);
    return cost(job.candidate) < cost(job.champion) ? Verdict::promoted : Verdict::unchanged;
  }

  // The clock stands still, so a lane that paused after a failure would get no further.
  void work(int rounds) {
    for (int round = 0; round < rounds; ++round) {
      while (const auto next = scheduler_->next("rig"))
        scheduler_->finish(*next,
                           ruling(*next, next->subject.attempt ? verdict_on(next->job) : Verdict::finding));
      lane_scheduler_->tick();
      for (const Order& order : std::exchange(orders_, {}))
        lane_scheduler_->finish(order.session.id, {.work = order.work});
    }
  }

  std::vector<Order> orders_;
  std::set<std::string> seen_;
};

TEST_F(Tuning, ClimbsToTheOptimumAcrossRestartsWithoutRepeatingItself) {
  const Id tuner = add_tuner(25);
  for (int i = 0; i < 10; ++i) {
    work(3);
    restart();
  }
  EXPECT_EQ(seen_.size(), 25);
  EXPECT_EQ(values_in(ledger().campaign(kTuned).champion), "#define A 23 /* a */\n  int b = 4;\n");
  EXPECT_EQ(name_of(lane(tuner).state), "removed");
  EXPECT_EQ(ledger().attempt(1).author, "lane 1");
}

TEST_F(Tuning, TwoShareTheSettingsAndThenWaitForAChangeOfCode) {
  const Id tuner = add_tuner({});
  const Id limited = add_tuner(1000);
  work(135);
  EXPECT_EQ(seen_.size(), 32 * 4 - 1);
  EXPECT_TRUE(holds(lane(tuner).activity, "waiting for a change of the code or the kit"));
  EXPECT_EQ(name_of(lane(limited).state), "removed");
  data_->submit(kTuned, {.title = "code", .patch = test::rewrite("src/a", "", "new")});
  seen_.clear();
  work(3);
  EXPECT_EQ(seen_.size(), 2);
}

TEST_F(Tuning, IsRefusedWhereItCouldNotWork) {
  add_model("main");
  const auto refusal = [&](const ledger::Lane& wanted, std::optional<std::int64_t> most_proposals = {}) {
    return test::message_of<BadInput>([&] { add_lane(*data_, wanted, "owner", most_proposals); });
  };
  EXPECT_TRUE(holds(refusal({.campaign = kCampaign, .runtime = "tuner"}), "no [[parameter]] to tune"));
  EXPECT_TRUE(holds(refusal({.campaign = kTuned, .role = ledger::LaneRole::planner, .runtime = "tuner"}),
                    "only be a worker"));
  EXPECT_TRUE(holds(refusal({.campaign = kTuned, .runtime = "tuner", .model = "main"}), "takes no model"));
  EXPECT_TRUE(holds(refusal({.campaign = kTuned, .model = "main"}, 5), "is for the runtime tuner"));
  EXPECT_TRUE(
      holds(test::message_of<Conflict>([&] { message_lane(*data_, add_tuner({}), "Try 7", {"owner"}); }),
            "reads no instructions"));
}

TEST_F(Lanes, APausedLaneGoesOnSayingWhoPausedIt) {
  const Id session = current().session.id;
  set_lane_state(*data_, 1, ledger::LaneState::paused, {"someone"});
  pass(kMinute);
  lane_scheduler_->finish(session, {});
  pass(kMinute);
  EXPECT_EQ(lane(1).activity, "paused by someone");
}

TEST_F(Lanes, NobodyClaimsWhatIsTakenOrWasTried) {
  claim_idea(*data_, current().session.id, "Use a hash table for the counts");
  add("worker");
  const Id other = current().session.id;
  EXPECT_TRUE(holds(test::message_of<Conflict>([&] { claim_idea(*data_, other, "hash tables for counts"); }),
                    "what lane 1 is working on"));
  claim_idea(*data_, other, "Blocks of 64 bytes");
  attempt("a", Verdict::slower);
  EXPECT_TRUE(holds(
      test::message_of<Conflict>([&] { claim_idea(*data_, current().session.id, "blocks of 64 bytes"); }),
      "attempt 1"));
  EXPECT_NO_THROW(claim_idea(*data_, current().session.id, "Blocks of 128 bytes"));
}

TEST_F(Lanes, AnExperimentThatARestartEndsReturnsToTheQueueAndItsTokensCount) {
  const Id idea =
      add_idea(*data_, {.campaign = kCampaign, .title = "Inline the parser", .author = "owner"}, true);
  charge(*data_, current().session.id, *current().model, {1, 1000, 100, 2000, 4000});
  restart();
  lane_scheduler_->finish(current().session.id, {});
  EXPECT_EQ(name_of(ledger().get<ledger::Idea>(idea).state), "open");
  EXPECT_EQ(current().session.task, "Inline the parser");
  EXPECT_EQ(lane(1).failures, 0);
  EXPECT_EQ(campaign().tokens, 7100);
  EXPECT_DOUBLE_EQ(campaign().dollars, (1000 * 2 + 100 * 10 + 2000 * 2 + 4000 * 2.5) / 1e6);
}

TEST_F(Lanes, KeptEditsThatConflictComeAsAPatchAndAreDroppedIfEveryAgentCrashes) {
  lane_scheduler_->finish(current().session.id, {"crash", "", edited(current(), "a", "mine")});
  data_->submit(kCampaign, {.title = "theirs", .patch = test::rewrite("src/a", "", "theirs")});
  judge_all(Verdict::promoted);
  EXPECT_TRUE(holds(current().earlier_patch, "+mine"));
  for (int i = 0; i < 2; ++i) lane_scheduler_->finish(current().session.id, {"crash"});
  EXPECT_EQ(current().earlier_patch, "");
  const ledger::Instruction reset = ledger().agents.instructions(kCampaign, {}, 1).at(0);
  EXPECT_TRUE(reset.kind == ledger::InstructionKind::reset && reset.author == "thermite");
  EXPECT_TRUE(holds(reset.cause, "nothing new in 3 sessions"));
}

TEST_F(Lanes, APauseASleepAndAProvidersWaitAreNotWorkingTime) {
  change([](ledger::Campaign& settings) { settings.limits.working_seconds = 180; });
  const Id session = current().session.id;
  pass(kMinute);
  pass(8 * kHour);
  waits_for_ = "a rate limit";
  for (int i = 0; i < 100; ++i) pass(kMinute);
  EXPECT_EQ(name_of(ledger().get<ledger::Session>(session).outcome), "");
  waits_for_.clear();
  campaign::set_state(*data_, kCampaign, ledger::CampaignState::paused, {"owner"});
  pass(0);
  lane_scheduler_->finish(session, {});
  for (int i = 0; i < 100; ++i) pass(kMinute);
  EXPECT_EQ(campaign().working_ms, kMinute);
  campaign::set_state(*data_, kCampaign, ledger::CampaignState::running, {"owner"});
  for (int i = 0; i < 10; ++i) pass(kMinute);
  EXPECT_TRUE(holds(campaign().state_reason, "of working time"));
}

TEST_F(Lanes, CodeAnswersAPlateauRepeatedFailureAndACostSpikeWithoutAModel) {
  for (int i = 0; i < 6; ++i) attempt("a", Verdict::build_failed);
  EXPECT_TRUE(holds(current().brief, "From the supervisor: Your lane's last attempts all failed"));
  for (int i = 6; i < 25; ++i) attempt("a", Verdict::no_gain);
  EXPECT_TRUE(holds(current().brief, "25 attempts in a row brought no win"));
  mark_delivered(*data_, current().instructions, current().session.id);
  for (int i = 0; i < 2; ++i) charge(*data_, current().session.id, *current().model, {1, 6000, 0});
  EXPECT_TRUE(holds(
      instructions_for(ledger(), kCampaign, current().lane.id, current().instructions.back().id).at(0).text,
      "several times the usual"));
  EXPECT_EQ(ledger().agents.instructions(kCampaign, {}, 100).size(), 3);
}

TEST_F(Lanes, ASupervisorCannotEndABackOffAndItsDirectionExpires) {
  for (int i = 0; i < 3; ++i) lane_scheduler_->finish(current().session.id, {});
  const Id direction = redirect_lane(*data_, 1, "Look at memory", {kSupervisor});
  EXPECT_TRUE(lane(1).misses == 3 && lane(1).not_before_ms > now_);
  add_idea(*data_, {.campaign = kCampaign, .title = "From the planner", .author = "planner"});
  add_idea(*data_, {.campaign = kCampaign, .title = "From the owner", .author = "owner"}, true);
  EXPECT_EQ(current().session.task, "From the owner");
  EXPECT_NO_THROW(claim_idea(*data_, current().session.id, "from the owner"));
  for (int i = 0; i < 10; ++i) attempt("a", Verdict::no_gain);
  EXPECT_FALSE(ledger().get<ledger::Instruction>(direction).in_force);
  EXPECT_EQ(current().session.task, "From the planner");
}

TEST_F(Lanes, ARequestThatAServerCannotDigestIsNotPaidForAgainAndAgain) {
  for (const bool has_answered : {false, true}) {
    pass(kHour);
    const Order order = current();
    if (has_answered) charge(*data_, order.session.id, *order.model, {1, 1000, 100});
    record_fault(*data_, "main", {FaultKind::outage, "failed"});
    EXPECT_EQ(route_request(*data_, order.session.id, {now_, 6}).kind, Route::Kind::stop);
    lane_scheduler_->finish(order.session.id, {"its model refused"});
    EXPECT_EQ(lane(1).misses, has_answered ? 1 : 0);
  }
}

TEST_F(Lanes, ALaneDoesNotWaitForAVerdictThatOnlyItsOwnRepairCanBring) {
  lane_scheduler_->finish(current().session.id, {.work = edited(current(), "a", "Change")});
  change([](ledger::Campaign& settings) { ++settings.epoch; });
  scheduler_->finish(scheduler_->next("rig").value(),
                     {.reason = "it does not build", .is_project_broken = true});
  EXPECT_TRUE(current().is_repair);
}

TEST_F(Lanes, ASuccessThatWasInFlightDoesNotEndAnotherRequestsRetryAfter) {
  record_fault(*data_, "main", {FaultKind::rate_limit, "is at its rate limit", kHour});
  clear_fault(*data_, "main");
  restart();
  pass(kMinute);
  EXPECT_TRUE(orders_.empty());
  EXPECT_TRUE(holds(lane(1).activity, "is at its rate limit"));
}

TEST_F(Lanes, NoAgentStartsOnAFullDiskOrBeforeTheChampionWorks) {
  lane_scheduler_->tick("the disk is nearly full");
  EXPECT_EQ(lane(1).activity, "waiting, because the disk is nearly full");
  ledger().campaigns.set_blocked(kCampaign, "no sandbox");
  pass(kMinute);
  EXPECT_EQ(lane(1).activity, "waiting for the champion to work: no sandbox");
  EXPECT_TRUE(orders_.empty());
}

TEST_F(Lanes, ABriefKeepsItsBudgetAsTheLedgerGrowsAndSaysWhatWasCut) {
  add_rule(*data_, kCampaign, "Never use threads", {"owner"});
  const auto brief_of = [&](std::int64_t tokens) {
    return write_brief(*data_, {campaign(),
                                {.id = 1, .campaign = kCampaign, .brief_tokens = tokens},
                                "The task",
                                instructions_for(ledger(), kCampaign, 1)});
  };
  std::vector<std::size_t> sizes;
  for (Id count = 0; const Id wanted : {100, 10'000}) {
    ledger().atomically([&] {
      for (; count < wanted; ++count) {
        const Verdict verdict =
            std::to_array({Verdict::slower, Verdict::inconclusive, Verdict::finding, Verdict::build_failed})
                .at(count % 4);
        ledger().attempts.add_finished(
            {.campaign = kCampaign,
             .kind = ledger::AttemptKind::change,
             .title = fmt::format("Title {:60}", count),
             .author = "a"},
            {.campaign = kCampaign, .verdict = verdict, .reason = std::string(200, 'r'), .gain = 0.01}, {});
      }
    });
    const std::string brief = brief_of(4000);
    for (const char* part : {"did not win", "Near misses", "Findings", "was cut to fit"})
      EXPECT_TRUE(holds(brief, part));
    EXPECT_TRUE(holds(brief, fmt::format("#{} ", wanted)));
    EXPECT_LE(brief.size(), 4000 * kBytesPerToken);
    sizes.push_back(brief.size());
  }
  EXPECT_NEAR(sizes[0], sizes[1], 400);
  for (const char* part : {"raise sum", "Only these files may change: src/**",
                           "From the owner: Never use threads", "The task", "was cut to fit"})
    EXPECT_TRUE(holds(brief_of(1), part));
}

}  // namespace
}  // namespace thermite::agents
