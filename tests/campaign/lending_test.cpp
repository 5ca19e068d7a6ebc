#include "campaign/lending.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/devices.hpp"

namespace thermite::campaign {
namespace {

using Turn = Lending::Turn;

class Lent : public testing::Test {
 protected:
  Turn update(const Lending::Wish& wish, double after_seconds = 0, const std::string& model = "m") {
    now_ += after_seconds;
    return lending_.update(model, wish, demand_, now_);
  }
  std::optional<Placement> start_job() {
    std::optional<Placement> placement =
        demand_.empty() ? std::nullopt : table_.find_free_placement(demand_[0].needs, 1);
    if (placement) table_.take(*placement, 1);
    return placement;
  }
  void want_jobs(std::size_t gpus) {
    demand_ = {{1, {}, 1}};
    demand_[0].needs.gpus = gpus;
  }

  DeviceTable table_;
  Lending lending_{table_, "a"};
  std::vector<Demand> demand_;
  double now_ = 0;
};

TEST_F(Lent, AModelWaitsForTheJobOnItsCpusAndGivesThemBackAtRest) {
  table_.add({"a", "a", test::cpus(1)});
  want_jobs(0);
  const Placement job = start_job().value();
  EXPECT_EQ(update({{0}, true}), Turn::next);
  table_.give_back(job);
  EXPECT_FALSE(start_job());
  EXPECT_EQ(update({{0}, true}), Turn::own);
  EXPECT_EQ(update({{0}}, 0.9), Turn::own);
  EXPECT_EQ(update({{0}}, 0.2), Turn::none);
  EXPECT_EQ(update({{0}, true}), Turn::none) << "the judge has not had its turn";
  EXPECT_TRUE(start_job());
  EXPECT_EQ(update({{0}, true}), Turn::next);
  EXPECT_EQ(update({{0}}), Turn::none) << "its client has left";
}

TEST_F(Lent, AModelKeepsItsGpuUnlessAJobCanRunOnNoOther) {
  table_.add({"a", "a", test::gpus({"P100", "P100"})});
  const Lending::Wish resting{.members = {1}, .is_on_gpus = true};
  EXPECT_EQ(update({{1}, true}), Turn::own);
  want_jobs(1);
  const Placement other = start_job().value();
  EXPECT_EQ(other.name, "a/gpu0");
  EXPECT_EQ(update(resting, 3600), Turn::own);
  table_.give_back(other);
  want_jobs(2);
  EXPECT_EQ(update(resting), Turn::ending);
  EXPECT_EQ(update(resting, 60), Turn::ending);
  EXPECT_FALSE(start_job()) << "its weights are still there";
  EXPECT_EQ(update({{1}}), Turn::none);
  EXPECT_EQ(start_job().value().name, "a/gpu0+gpu1");
}

TEST_F(Lent, ALongLoadDoesNotUseUpTheTurn) {
  table_.add({"a", "a", test::gpus({"P100"})});
  want_jobs(1);
  update({{0}, true});
  EXPECT_EQ(update({{0}, true, true, false, true}, 300), Turn::own);
  EXPECT_EQ(update({{0}, true, false, true, true}, Lending::kTurnSeconds - 1), Turn::own);
  EXPECT_EQ(update({{0}, true, false, true, true}, 2), Turn::ending);
}

// Two models and the judge all want one device for ever.
TEST_F(Lent, NobodySharesADeviceAndNobodyStarves) {
  constexpr double kLongestWork = 30;
  table_.add({"a", "a", test::cpus(1)});
  want_jobs(0);
  std::mt19937 random(1);
  std::optional<Placement> job;
  std::map<std::string, double> busy_until;
  std::map<std::string, double> started;
  double longest_wait = 0;
  const auto begin = [&](const std::string& who) {
    for (const auto& [other, until] : busy_until) ASSERT_LE(until, now_) << who << " starts beside " << other;
    longest_wait = std::max(longest_wait, now_ - std::exchange(started[who], now_));
    busy_until[who] = now_ + std::uniform_real_distribution(0.1, kLongestWork)(random);
  };
  for (int step = 0; step < 100'000; ++step) {
    now_ += 0.1;
    for (const std::string model : {"m", "n"}) {
      const bool is_working = busy_until[model] > now_;
      if (update({{0}, true, false, is_working}, 0, model) == Turn::own && !is_working) begin(model);
    }
    if (job && busy_until["judge"] <= now_) table_.give_back(*std::exchange(job, std::nullopt));
    if (job || random() % 3 != 0) continue;
    job = start_job();
    if (job) begin("judge");
  }
  for (const char* who : {"m", "n", "judge"}) longest_wait = std::max(longest_wait, now_ - started[who]);
  EXPECT_LT(longest_wait, 4 * kLongestWork + 2 * Lending::kTurnSeconds);
}

}  // namespace
}  // namespace thermite::campaign
