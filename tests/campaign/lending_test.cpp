#include "campaign/lending.hpp"

#include <random>

#include "campaign/stage.hpp"

namespace thermite::campaign {
namespace {

using Turn = Lending::Turn;

// The scheduler is real, and the test plays the models and the rig.
class Lent : public Campaigns {
 protected:
  void begin(const rig::Devices& devices, std::size_t gpus_needed) {
    rigs_.clear();
    reopen();
    table().add({"a", "a", devices});
    lending_.emplace(table(), "a");
    if (gpus_needed > 0) edit("[measure]", fmt::format("[measure]\ngpus = {}", gpus_needed));
  }
  DeviceTable& table() { return scheduler().device_table(); }

  Turn update(const Lending::Wish& wish, double after_seconds = 0, const std::string& model = "m") {
    now_ += after_seconds;
    scheduler().ask_for_lent_devices(Scheduler::Asking::jobs);
    return lending_->update(model, wish, now_);
  }

  // Each campaign's first job is its calibration, and one that is put back waits again.
  std::optional<Assignment> start_job() {
    std::optional<Assignment> job;
    for (std::size_t device = 0; device < table().at("a").devices.size() && !job; ++device)
      job = scheduler().next("a", device);
    return job;
  }

  std::optional<Lending> lending_;
  double now_ = 0;
};

TEST_F(Lent, AModelWaitsForTheJobOnItsCpusAndGivesThemBackAtRest) {
  begin(test::cpus(1), 0);
  start();
  const Assignment job = start_job().value();
  EXPECT_EQ(update({{0}, true}), Turn::next);
  scheduler().abandon(job);
  EXPECT_FALSE(start_job());
  EXPECT_EQ(update({{0}, true}), Turn::own);
  EXPECT_EQ(update({{0}}, 0.9), Turn::own);
  EXPECT_EQ(update({{0}}, 0.2), Turn::none);
  EXPECT_EQ(update({{0}, true}, 100), Turn::none) << "the judge has not had its turn";
  EXPECT_TRUE(start_job());
  EXPECT_EQ(update({{0}, true}), Turn::next);
  EXPECT_EQ(update({{0}}), Turn::none) << "its client has left";
}

TEST_F(Lent, AModelKeepsItsGpuUnlessAJobCanRunOnNoOther) {
  begin(test::gpus({"P100", "P100"}), 1);
  const Lending::Wish resting{.members = {1}, .is_on_gpus = true};
  EXPECT_EQ(update({{1}, true}), Turn::own);
  start();
  start();
  const Assignment other = start_job().value();
  EXPECT_EQ(other.placement.name, "a/gpu0");
  EXPECT_EQ(update(resting, 3600), Turn::own);
  scheduler().abandon(other);
  table().at("a").uses[0].state.trouble = "gpu0 is used by another program";
  EXPECT_EQ(update(resting), Turn::ending);
  EXPECT_EQ(update(resting, 60), Turn::ending);
  EXPECT_FALSE(start_job()) << "its weights are still there";
  EXPECT_EQ(update({{1}}), Turn::none);
  EXPECT_EQ(start_job().value().placement.name, "a/gpu1");
}

TEST_F(Lent, ALongLoadDoesNotUseUpTheTurnAndAnotherProcessCanEndIt) {
  begin(test::gpus({"P100"}), 1);
  update({{0}, true});
  EXPECT_EQ(update({{0}, true, true, false, true, true}, 300), Turn::own);
  EXPECT_EQ(update({{0}, true, false, true, true, true}, Lending::kTurnSeconds - 1), Turn::own);
  EXPECT_EQ(update({{0}, true, false, true, true, true}, 2), Turn::ending);
}

class Contended : public Lent, public testing::WithParamInterface<std::size_t> {};

// Two models and two campaigns always have work. With two GPUs, each model has one and a job needs both.
TEST_P(Contended, NobodySharesADeviceAndNobodyStarves) {
  constexpr double kLongestWork = 30;
  const std::size_t gpus = GetParam();
  begin(gpus == 0 ? test::cpus(1) : test::gpus({"P100", "P100"}), gpus);
  for (int count = 0; count < 2; ++count) add_file(start(), "a");
  std::mt19937 random(1);
  std::optional<Assignment> job;
  std::map<std::string, double> busy_until;
  std::map<std::string, double> started{{"m", 0}, {"n", 0}, {"1", 0}, {"2", 0}};
  const auto work = [&](const std::string& who) {
    for (const auto& [other, until] : busy_until) {
      const bool are_apart = gpus > 0 && who >= "m" && other >= "m";
      ASSERT_TRUE(are_apart || until <= now_) << who << " starts beside " << other;
    }
    started[who] = now_;
    busy_until[who] = now_ + std::uniform_real_distribution(0.1, kLongestWork)(random);
  };
  for (int step = 0; step < 8000; ++step) {
    now_ += 0.5;
    for (const std::string model : {"m", "n"}) {
      const bool is_working = busy_until[model] > now_;
      const rig::Members members{model == "n" ? gpus / 2 : 0};
      if (update({members, true, false, is_working}, 0, model) == Turn::own && !is_working) work(model);
    }
    if (job && busy_until[std::to_string(job->subject.campaign)] <= now_)
      scheduler().abandon(*std::exchange(job, std::nullopt));
    if (!job && random() % 3 == 0) {
      job = start_job();
      if (job) work(std::to_string(job->subject.campaign));
    }
    for (const auto& [who, when] : started)
      ASSERT_LT(now_ - when, 6 * kLongestWork + 3 * Lending::kTurnSeconds) << who;
  }
}

INSTANTIATE_TEST_SUITE_P(Lent, Contended, testing::Values(0, 2));

}  // namespace
}  // namespace thermite::campaign
