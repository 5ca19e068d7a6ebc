// How code shares the work among lines of search and among models, and combines near misses.

#include <cmath>
#include <iostream>
#include <random>

#include "agents/lanes/ideas.hpp"
#include "agents/lanes/instructions.hpp"
#include "agents/lanes/model_choice.hpp"
#include "agents/world.hpp"
#include "campaign/credit.hpp"
#include "campaign/steering.hpp"
#include "campaign/whole_change.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::agents {
namespace {

using ledger::LineKind;
using test::holds;

// A version's worth is the sum of the percentages in its files. A gain of 3% can be proven.
class Search : public World {
 protected:
  Search() {
    add_model("main");
    add("worker");
    const auto first = scheduler_->next("rig").value();
    judge::Judgement look = ruling(first, Verdict::finding);
    look.calibration = judge::Calibration{.metrics = {{"sum", {.detectable_gain = 0.06}}}};
    scheduler_->finish(first, look);
  }

  void start(const Order& order) override { order_ = order; }
  void salvage(const Order& order) override { order_ = order; }
  void stop(Id) override {}
  SessionStatus status(Id) const override { return {now_}; }

  std::string text_in(const std::string& commit, const std::string& file) {
    return data_->repository(kCampaign).read(commit, "src/" + file).value_or(repo::File()).content;
  }

  double worth_of(const std::string& commit) {
    double sum = 0;
    for (const std::string& path : data_->repository(kCampaign).paths(commit)) {
      if (path.starts_with("src/") && path != "src/start.n")
        sum += std::stod(text_in(commit, path.substr(4))) / 100;
    }
    return sum;
  }

  void judge_all() {
    while (const auto next = scheduler_->next("rig")) {
      const double gain = worth_of(next->job.candidate) - worth_of(next->job.champion);
      const Verdict loss = gain > 0       ? Verdict::inconclusive
                           : gain > -0.01 ? Verdict::no_gain
                                          : Verdict::slower;
      const double held = next->job.held_gains.contains("sum") ? next->job.held_gains.at("sum") : 0;
      scheduler_->finish(
          *next,
          ruling(*next, gain >= held + 0.03 ? std::exchange(next_win_, Verdict::promoted) : loss, gain));
      now_ += kMinute;
    }
  }

  // The order of the agent that is at work by now.
  const Order& current() {
    for (int tries = 0; tries < 100 && (!order_ || ledger().get<Session>(order_->session.id).ended_ms != 0);
         ++tries) {
      now_ += kMinute;
      lane_scheduler_->tick();
      judge_all();
    }
    return order_.value();
  }

  Id attempt(const std::string& file, double percent, bool is_unfinished = false) {
    const Id session = current().session.id;
    Work work = edited(current(), file, fmt::format("{} in session {}", percent, session));
    work.is_unfinished = is_unfinished;
    const Id id = submit_work(*data_, session, work);
    lane_scheduler_->finish(session, {});
    judge_all();
    return id;
  }

  Id by_hand(const std::string& file, double percent) {
    const Id id = data_->submit(
        kCampaign, {.title = file,
                    .edits = {{"src/" + file, repo::File{repo::Mode::file, fmt::format("{}", percent)}}}});
    for (int i = 0; i < 2; ++i) {
      judge_all();
      lane_scheduler_->tick();
    }
    return id;
  }

  ledger::Line line() { return ledger().get<ledger::Line>(current().session.line.value()); }
  double champions_worth() { return worth_of(campaign().champion); }

  std::optional<Order> order_;
  Verdict next_win_ = Verdict::promoted;
};

TEST_F(Search, ARewriteThatItsAgentCallsUnfinishedGoesOnAtOnceAndWinsWhole) {
  const Id first = attempt("rewrite", -20, true);
  EXPECT_EQ(line().kind, LineKind::rewrite);
  EXPECT_TRUE(holds(current().brief, fmt::format("- #{} -20", first)));
  EXPECT_EQ(current().job.champion, campaign().champion);
  attempt("second", 1, true);
  restart();
  EXPECT_NEAR(worth_of(current().start), -0.19, 1e-9);
  const Id line_id = line().id;
  const Id last = attempt("rewrite", 30);
  EXPECT_EQ(campaign().champion_attempt, last);
  EXPECT_EQ(line().kind, LineKind::champion);
  EXPECT_EQ(name_of(ledger().get<ledger::Line>(line_id).state), "won");
  const std::vector<campaign::Credit> credits = campaign::read_credits(ledger(), kCampaign, true);
  ASSERT_EQ(credits.size(), 3);
  EXPECT_NEAR(credits[0].gain, 0.31 / 3, 1e-9);
}

TEST_F(Search, AnAgentThatKnowsNothingOfLinesStillCrossesAValley) {
  for (const std::int64_t most_lines : {0, 4}) {
    change([&](ledger::Campaign& settings) { settings.most_lines = most_lines; });
    for (int i = 0; i < 20 && champions_worth() == 0; ++i) {
      const double worth = worth_of(current().start);
      attempt("rewrite", worth == 0 ? -10 : worth > -0.15 ? -20 : 40);
    }
    EXPECT_NEAR(champions_worth(), most_lines == 0 ? 0 : 0.4, 1e-9);
  }
}

TEST_F(Search, ASetbackThatClearlyLosesAgainGetsMoreTime) {
  // The second step comes as the line's patience ends, and the third four sessions later.
  for (int i = 0, steps = 0; i < 40 && champions_worth() == 0; ++i) {
    const bool is_on_the_champion = worth_of(current().start) == 0;
    steps += is_on_the_champion ? 0 : 1;
    if (is_on_the_champion) {
      i == 0 ? attempt("rewrite", -10) : attempt(fmt::format("{}", i), 0);
    } else if (steps == 6 || steps == 10) {
      attempt("rewrite", steps == 6 ? -20 : 40);
    } else {
      attempt(fmt::format("{}", i), 0);
    }
  }
  EXPECT_NEAR(champions_worth(), 0.4, 1e-9);
}

TEST_F(Search, OnAPlateauFreshLinesStartAndTheChampionKeepsAThirdOfTheWork) {
  std::map<LineKind, int> sessions;
  for (int i = 0; i < 90; ++i) {
    ++sessions[line().kind];
    EXPECT_TRUE(i > 3 || line().kind == LineKind::champion);
    EXPECT_LE(ledger().lines.open(kCampaign).size(), 5);
    attempt(fmt::format("{}", i), -2);
  }
  EXPECT_GE(sessions[LineKind::champion], 28);
  EXPECT_GE(sessions[LineKind::fresh], 2);
  EXPECT_GE(sessions[LineKind::setback] + sessions[LineKind::valley], 20);
}

TEST_F(Search, WorkGoesOnFromAHeldWinWhichNoLaterWinCarriesPastTheOwner) {
  next_win_ = Verdict::needs_review;
  const Id held = attempt("a", 10);
  EXPECT_EQ(line().kind, LineKind::held);
  const Id second = attempt("b", 5);
  EXPECT_TRUE(holds(ledger().attempt(second).reason, "it builds on attempt 1, which was held"));
  EXPECT_EQ(champions_worth(), 0);
  attempt("c", -14);
  by_hand("d", 2.5);
  EXPECT_EQ(ledger().attempts.find({.campaign = kCampaign, .author = kCode}, {}, 1).items.size(), 0);
  EXPECT_NEAR(worth_of(current().start), 0.15, 1e-9);
  campaign::reject(*data_, held, {"owner", "It skips the check"});
  attempt("e", -1);
  for (int i = 0; i < 12; ++i) {
    EXPECT_EQ(text_in(current().start, "a"), "");
    attempt(fmt::format("f{}", i), -2);
  }
}

TEST_F(Search, NearMissesThatMergeAreJudgedTogetherOnceTheyAddUp) {
  const Id first = by_hand("a", 1.2);
  by_hand("a", 1.1);
  by_hand("b", -1);
  const Id second = by_hand("c", 1);
  EXPECT_EQ(ledger().attempts.list(kCampaign, 0, -1).size(), 4);
  const Id third = by_hand("d", 0.9);
  const ledger::Attempt combined = ledger().attempt(third + 1);
  EXPECT_EQ(combined.title, "a; c; d");
  EXPECT_EQ(combined.verdict, Verdict::promoted);
  for (const Id part : {first, second, third})
    EXPECT_TRUE(holds(ledger().attempt(combined.id).hypothesis, fmt::format("from attempt {}:", part)));
  EXPECT_NEAR(champions_worth(), 0.031, 1e-9);
  by_hand("e", 2);
  EXPECT_EQ(ledger().attempts.list(kCampaign, 0, -1).size(), 7);
}

TEST_F(Search, WhatTheOwnerWithdrewIsNeverCombined) {
  campaign::withdraw(*data_, by_hand("a", 2), {"owner", "It is wrong"});
  by_hand("b", 2);
  EXPECT_EQ(ledger().attempts.list(kCampaign, 0, -1).size(), 2);
}

TEST_F(Search, WithdrawingAPartTakesItsCombinationOutOfTheChampion) {
  const Id part = by_hand("a", 2);
  const Id combined = by_hand("b", 2) + 1;
  const campaign::WholeChange whole =
      campaign::read_whole_change(ledger(), data_->repository(kCampaign), ledger().attempt(combined));
  EXPECT_EQ(whole.ancestors.size(), 2);
  // It is a part of the repeat too.
  campaign::roll_back(*data_, kCampaign, std::nullopt, {"owner", "To see"});
  const Id repeat = campaign::judge_again(*data_, combined, "owner");
  by_hand("c", 10);
  EXPECT_NEAR(champions_worth(), 0.14, 1e-9);
  EXPECT_EQ(campaign::withdraw(*data_, part, {"owner", "It is wrong"}).dropped, std::vector{repeat});
  judge_all();
  EXPECT_NEAR(champions_worth(), 0.1, 1e-9);
}

TEST_F(Search, TheOtherPartsAreCombinedAgainWithoutOneThatWasWithdrawn) {
  const Id part = by_hand("a", 2);
  by_hand("b", 2);
  campaign::withdraw(*data_, part, {"owner", "It is wrong"});
  by_hand("c", 2);
  EXPECT_EQ(ledger().attempt(campaign().champion_attempt.value()).title, "b; c");
}

TEST_F(Search, ACombinationThatWasRejectedDoesNotComeBack) {
  by_hand("a", 2);
  next_win_ = Verdict::needs_review;
  const Id combined = by_hand("b", 2) + 1;
  by_hand("c", 0.1);
  campaign::reject(*data_, combined, {"owner", "It is unreadable"});
  by_hand("d", 0.1);
  EXPECT_EQ(ledger().attempts.list(kCampaign, 0, -1).size(), 5);
  by_hand("e", 2);
  by_hand("f", 2);
  EXPECT_NEAR(champions_worth(), 0.04, 1e-9);
}

TEST_F(Search, HeldWinsEndWhenALaterOneBringsThemInAndOutliveOneThatIsRejected) {
  next_win_ = Verdict::needs_review;
  const Id first = attempt("a", 10);
  campaign::reject(*data_, attempt("b", 5), {"owner", "It is unreadable"});
  EXPECT_EQ(line().tip, first);
  const Id last = attempt("c", 6);
  campaign::approve(*data_, last, "owner");
  EXPECT_NEAR(champions_worth(), 0.16, 1e-9);
  EXPECT_EQ(ledger().attempt(first).verdict, Verdict::unchanged);
  EXPECT_THROW(campaign::reject(*data_, first, {"owner", "Too late"}), Conflict);
  EXPECT_EQ(campaign::withdraw(*data_, first, {"owner", "It is wrong"}).dropped, std::vector{last});
  EXPECT_EQ(champions_worth(), 0);
}

TEST_F(Search, WhatALaneAddsToAHeldWinMustGainItself) {
  next_win_ = Verdict::needs_review;
  attempt("a", 10);
  const Id nothing = attempt("b", 0);
  EXPECT_EQ(name_of(ledger().attempt(nothing).state), "done");
  EXPECT_EQ(ledger().attempts.tallies(kCampaign).at("held"), 1);
}

TEST_F(Search, AGainIsFreedOfTheLossThatItWasBuiltOn) {
  attempt("loss", -10, true);
  attempt("hidden", 6);
  current();
  EXPECT_NEAR(champions_worth(), 0.06, 1e-9);
  attempt("large", 30);
  EXPECT_NEAR(champions_worth(), 0.26, 1e-9);
  current();
  EXPECT_NEAR(champions_worth(), 0.36, 1e-9);
  EXPECT_TRUE(holds(ledger().attempt(campaign().champion_attempt.value()).title, "Undo: -10"));
}

TEST_F(Search, TheOwnersIdeaStartsFromTheChampion) {
  attempt("rewrite", -20, true);
  add_idea(*data_, {.campaign = kCampaign, .title = "Inline the parser", .author = "owner"}, true);
  EXPECT_EQ(current().session.task, "Inline the parser");
  EXPECT_EQ(current().start, campaign().champion);
}

TEST(Effects, ThoseThatSeemLargestAreAboutAsLargeAsTheySeem) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (const double spread : {0.01, 0.02, 0.05}) {
    double measured = 0;
    double estimated = 0;
    double real = 0;
    for (int round = 0; round < 50; ++round) {
      std::vector<double> truth;
      std::vector<campaign::Observation> seen;
      for (Id id = 0; id < 40; ++id) {
        truth.push_back(spread * normal(random));
        seen.push_back({{{id, 1}}, truth.back() + 0.02 * normal(random), 0.02});
      }
      for (const auto& [id, effect] : campaign::estimate_effects(seen)) {
        measured += effect > 0 ? seen[id].gain : 0;
        estimated += std::max(effect, 0.0);
        real += effect > 0 ? truth[id] : 0;
      }
    }
    EXPECT_LT(std::abs(estimated - real), 0.8 * (measured - real)) << spread;
  }
}

// Three models of unlike cost and skill. Only the choice among them is under test, so no code is written.
class Models : public World {
 protected:
  struct Skill {
    double dollars;  // Of a session.
    double wins;     // Its chance. Below 0, it submits nothing.
  };
  static constexpr double kMeanGain = 0.03;
  using Skills = std::map<std::string, Skill>;

  void start(const Order&) override {}
  void salvage(const Order&) override {}
  void stop(Id) override {}
  SessionStatus status(Id) const override { return {now_}; }

  // In a new campaign, until the money is gone. Returns the proven gain that its choices bring for a dollar
  // on average, which leaves out the luck of the draws themselves.
  double spend(double dollars, const Skills& skills, unsigned seed) {
    const Id id = data_->create_campaign(test::source_folder() / "tests/kits/sum");
    const Id lane = ledger().save(Lane{.campaign = id});
    ledger::Line line{.campaign = id};
    line.id = ledger().save(line);
    std::vector<std::string> names;
    for (const auto& [name, skill] : skills) names.push_back(name);
    std::mt19937 random(seed);
    double gains = 0;
    chosen_.clear();
    ledger().atomically([&] {
      for (Campaign now = ledger().campaign(id); now.dollars < dollars; now = ledger().campaign(id)) {
        Session session{.campaign = id,
                        .lane = lane,
                        .model = choose_among(ledger(), now, names),
                        .line = line.id,
                        .ended_ms = 1};
        const Skill skill = skills.at(chosen_.emplace_back(session.model));
        gains += skill.wins * kMeanGain;
        session.outcome = skill.wins < 0 ? SessionOutcome::no_change : SessionOutcome::submitted;
        ++line.idle;
        if (static_cast<double>(random()) < skill.wins * 0x1p32) {
          const double gain = 0.01 + 0.04 * static_cast<double>(random()) / 0x1p32;
          session.attempt = line.tip = promote(now, gain);
          line.idle = 0;
        }
        ledger().save(line);
        ledger().agents.charge(ledger().save(session), session.model, {.calls = 1, .dollars = skill.dollars});
      }
    });
    return gains / ledger().campaign(id).dollars;
  }

  Id promote(const Campaign& now, double gain) {
    const Id id = ledger().attempts.add({.campaign = now.id, .title = "A win", .author = "lane"});
    const std::string evidence = judge::to_json(measured(Verdict::promoted, gain), judge::Detail::summary);
    ledger().champions.promote({.campaign = now.id,
                                .attempt = id,
                                .champion = now.champion,
                                .commit = now.champion,
                                .verdict = Verdict::promoted},
                               {.json = evidence, .summary = evidence}, {});
    return id;
  }

  std::vector<std::string> chosen_;
};

TEST_F(Models, TheGainForADollarIsHalfAsMuchAgainAsWithAnEvenSplit) {
  constexpr unsigned kSeeds = 5;
  const std::map<std::string, Skills> worlds{
      {"the cheap one pays best", {{"small", {0.1, 0.08}}, {"medium", {0.4, 0.1}}, {"large", {1.5, 0.25}}}},
      {"the middle one pays best", {{"small", {0.1, 0.01}}, {"medium", {0.4, 0.2}}, {"large", {1.5, 0.25}}}},
      {"the dear one pays best", {{"small", {0.2, 0.005}}, {"medium", {0.5, 0.02}}, {"large", {1, 0.3}}}}};
  for (const auto& [name, skills] : worlds) {
    Skill sum{};
    double by_dollars = 0;
    double best = 0;
    for (const auto& [model, skill] : skills) {
      sum = {sum.dollars + skill.dollars, sum.wins + skill.wins};
      by_dollars += kMeanGain * skill.wins / skill.dollars / 3;
      best = std::max(best, kMeanGain * skill.wins / skill.dollars);
    }
    const double by_sessions = kMeanGain * sum.wins / sum.dollars;
    double found = 0;
    for (unsigned seed = 1; seed <= kSeeds; ++seed) found += spend(100, skills, seed) / kSeeds;
    std::cout << fmt::format(
        "Where {}: {:.2f} times an even split of sessions (at best {:.2f}), and {:.2f} times one of "
        "dollars\n",
        name, found / by_sessions, best / by_sessions, found / by_dollars);
    // An even split of sessions gives the dear one most of the money, so if that pays best, little is left to
    // win.
    EXPECT_GE(found, std::min(1.5 * by_sessions, 0.75 * best)) << name;
    EXPECT_GE(found, 1.5 * by_dollars) << name;
    for (const auto& [model, skill] : skills) EXPECT_GT(std::ranges::count(chosen_, model), 1) << model;
  }
}

TEST_F(Models, OneThatNeverSubmitsGetsFewSessionsHoweverCheap) {
  spend(30, {{"broken", {0.001, -1}}, {"large", {0.2, 0.1}}}, 1);
  EXPECT_GT(std::ranges::count(chosen_, "broken"), 3);
  EXPECT_LT(std::ranges::count(chosen_, "broken"), std::ssize(chosen_) / 10);
}

TEST_F(Models, OnAPlateauTheyTakeTurns) {
  spend(30, {{"free", {0, 0}}, {"small", {0.1, 0}}, {"large", {1, 0}}}, 1);
  ASSERT_GT(chosen_.size(), 60);
  for (std::size_t i = 26; i < chosen_.size(); ++i) EXPECT_NE(chosen_[i], chosen_[i - 1]) << i;
  EXPECT_GT(std::ranges::count(chosen_.begin() + 26, chosen_.end(), "large"), 5);
}

}  // namespace
}  // namespace thermite::agents
