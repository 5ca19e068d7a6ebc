#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "stats/sequential_test.hpp"
#include "stats/summary.hpp"

namespace thermite::stats {
namespace {

struct Played {
  Decision decision;
  Stage stage = Stage::screening;
  int units = 0;
};

// `candidate` gives each comparison's value, against a reference of 100. A unit takes 10 ms unless told.
Played play(const std::vector<ComparisonSpec>& specs, const Plan& plan,
            const std::function<double(std::size_t, Stage)>& candidate, double unit_seconds = 0.01) {
  SequentialTest test(specs, plan);
  Played played;
  while (played.decision.outcome == Outcome::undecided) {
    for (std::size_t q = 0; q < specs.size(); ++q)
      test.add(q, std::vector<Pair>{{100, candidate(q, test.stage())}});
    played.decision = test.decide(unit_seconds * ++played.units);
  }
  played.stage = test.stage();
  return played;
}

constexpr ComparisonSpec kGoal{.tolerance = {0.01}, .min_gain = {0.002}};
constexpr ComparisonSpec kGuard{.role = Role::guard, .tolerance = {0.1}};
constexpr Plan kMinute{.budget_seconds = 60};

TEST(Summary, AgreesWithValuesWorkedOutByHand) {
  const std::vector<double> values{1, 2, 3, 4, 5, 6, 7, 100};
  EXPECT_DOUBLE_EQ(mean(values), 16);
  EXPECT_DOUBLE_EQ(median(values), 4.5);
  EXPECT_DOUBLE_EQ(interquartile_mean(values), 4.5);
  EXPECT_NEAR(robust_deviation(values), 2 * 1.4826, 1e-3);
  EXPECT_NEAR(student_threshold(10, 0.025), 2.228, 1e-3);
}

TEST(Gains, ArePositiveWhenBetterInEitherDirection) {
  const auto gain = [](Scale scale, Better better, Pair pair) {
    Comparison comparison(scale, better);
    comparison.add(std::vector{pair});
    return comparison.gain();
  };
  EXPECT_NEAR(gain(Scale::ratio, Better::lower, {10, 8}), 0.2, 1e-12);
  EXPECT_NEAR(gain(Scale::ratio, Better::higher, {10, 12}), 0.2, 1e-12);
  EXPECT_NEAR(gain(Scale::difference, Better::higher, {-10, -8}), 0.2, 1e-12);
  EXPECT_NEAR(gain(Scale::difference, Better::lower, {0, 3}), -3, 1e-12);
}

TEST(Rule, AGainThatIsKnownAlreadyDoesNotPassTheScreening) {
  ComparisonSpec goal = kGoal;
  goal.known_gain = 0.1;
  const Played same = play({goal}, kMinute, [](std::size_t, Stage) { return 90; });
  EXPECT_EQ(same.decision.outcome, Outcome::no_gain);
  EXPECT_EQ(same.stage, Stage::screening);
  EXPECT_EQ(play({goal}, kMinute, [](std::size_t, Stage) { return 85; }).decision.outcome, Outcome::accepted);
}

TEST(Rule, AWinThatDoesNotRepeatIsNoGain) {
  const Played played =
      play({kGoal}, kMinute, [](std::size_t, Stage stage) { return stage == Stage::screening ? 50 : 100; });
  EXPECT_EQ(played.decision.outcome, Outcome::no_gain);
  EXPECT_EQ(played.stage, Stage::confirmation);
}

TEST(Rule, AGuardThatCannotBeShownSafeIsNoPass) {
  std::mt19937 random(1);
  const Played played = play({kGoal, kGuard}, {.budget_seconds = 1}, [&](std::size_t q, Stage) {
    return q == 0 ? 50 : (random() % 2 == 0 ? 110 * 1.3 : 110 / 1.3);
  });
  EXPECT_EQ(played.decision.outcome, Outcome::unproven_guard);
  EXPECT_EQ(played.decision.comparison, 1);
}

TEST(Rule, ABrokenGuardOutranksNoGain) {
  EXPECT_EQ(play({kGoal, kGuard}, kMinute, [](std::size_t q, Stage) { return q == 0 ? 100 : 120; })
                .decision.outcome,
            Outcome::guard_broken);
}

TEST(Rule, AGainUnderTheOwnersBarIsNoGain) {
  const ComparisonSpec demanding{.tolerance = {0.01}, .min_gain = {0.05}};
  EXPECT_EQ(play({demanding}, kMinute, [](std::size_t, Stage) { return 97; }).decision.outcome,
            Outcome::no_gain);
  EXPECT_EQ(play({demanding}, kMinute, [](std::size_t, Stage) { return 93; }).decision.outcome,
            Outcome::accepted);
}

TEST(Rule, AHopelessAttemptStopsAfterThreeSlowPairs) {
  const Played played = play({kGoal}, {.budget_seconds = 3600}, [](std::size_t, Stage) { return 500; }, 10);
  EXPECT_EQ(played.decision.outcome, Outcome::worse);
  EXPECT_EQ(played.units, 3);
}

TEST(Rule, ASlowKitConfirmsOnAllThePairsThatItsBudgetHolds) {
  ComparisonSpec goal = kGoal;
  goal.noise = Noise{0.01, 0.01, 12};
  const Played played =
      play({goal}, {.budget_seconds = 21, .slow_units = 20}, [](std::size_t, Stage) { return 50; }, 1);
  EXPECT_EQ(played.decision.outcome, Outcome::accepted);
  EXPECT_EQ(played.units, 11);
}

TEST(Scores, SkewedLossesAreNotAcceptedAndSkewedGainsAre) {
  std::mt19937 random(1);
  const auto accepted = [&](Role role, double usual, double rare, unsigned one_in) {
    const ComparisonSpec score{
        .role = role, .scale = Scale::difference, .better = Better::higher, .tolerance = {0.01}};
    int count = 0;
    for (int i = 0; i < 300; ++i) {
      const Played played = play(
          role == Role::goal ? std::vector{score} : std::vector{score, kGoal}, {.budget_seconds = 120},
          [&](std::size_t q, Stage) { return q == 1 ? 50 : (random() % one_in == 0 ? rare : usual); }, 0.2);
      count += played.decision.outcome == Outcome::accepted ? 1 : 0;
    }
    return count;
  };
  EXPECT_EQ(accepted(Role::goal, 102, 0, 20), 0);
  EXPECT_EQ(accepted(Role::guard, 100, 0, 20), 0);
  EXPECT_GE(accepted(Role::goal, 100, 200, 5), 285);
  EXPECT_GE(accepted(Role::goal, 150, 0, 20), 255);
}

TEST(Rule, TheOwnerCanAskForMorePairs) {
  EXPECT_GE(
      play({kGoal}, {.budget_seconds = 60, .min_pairs = 1000}, [](std::size_t, Stage) { return 50; }).units,
      1000);
}

TEST(Rule, ACleanUpNeedsNoGainButNoLoss) {
  const Plan plan{.budget_seconds = 60, .needs_gain = false};
  EXPECT_EQ(play({kGoal}, plan, [](std::size_t, Stage) { return 100.5; }).decision.outcome,
            Outcome::accepted);
  EXPECT_EQ(play({kGoal}, plan, [](std::size_t, Stage) { return 102; }).decision.outcome, Outcome::worse);
}

TEST(Rule, GuardsAreJudgedWithoutAnyGoal) {
  const auto decide = [](double second_guard) {
    return play({{.role = Role::watch}, kGuard, kGuard}, {.budget_seconds = 60, .needs_gain = false},
                [=](std::size_t index, Stage) { return index == 2 ? second_guard : 105; })
        .decision;
  };
  EXPECT_EQ(decide(105).outcome, Outcome::accepted);
  EXPECT_EQ(decide(105).comparison, 1);
  EXPECT_EQ(decide(120).outcome, Outcome::guard_broken);
  EXPECT_EQ(decide(120).comparison, 2);
}

}  // namespace
}  // namespace thermite::stats
