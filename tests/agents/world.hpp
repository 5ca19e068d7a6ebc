#pragma once

// A campaign whose clock, agents and judge the test plays. Ledger and git are real, and in memory where the
// machine allows.

#include <memory>

#include "agents/lanes/lane_scheduler.hpp"
#include "agents/lanes/settings.hpp"
#include "support/devices.hpp"
#include "support/support.hpp"

namespace thermite::agents {

class World : public testing::Test, protected Clock, protected SessionHost {
 protected:
  static constexpr std::int64_t kMinute = 60'000;
  static constexpr std::int64_t kHour = 60 * kMinute;
  static constexpr Id kCampaign = 1;

  World() : scratch_(fs::is_directory("/dev/shm") ? "/dev/shm" : fs::temp_directory_path()) {
    restart();
    scheduler_->add_campaign(data_->create_campaign(test::source_folder() / "tests/kits/sum"));
  }

  std::int64_t now_ms() const override { return now_; }
  ledger::Ledger& ledger() { return data_->ledger(); }
  ledger::Campaign campaign() { return ledger().campaign(kCampaign); }
  ledger::Lane lane(Id id) { return ledger().get<ledger::Lane>(id); }
  fs::path data_path() const { return scratch_.path() / "data"; }

  // As after kill -9: only the data folder is left.
  void restart() {
    lane_scheduler_.reset();
    scheduler_.reset();
    data_.reset();
    data_ = std::make_unique<DataFolder>(data_path(), static_cast<const Clock&>(*this));
    scheduler_ = std::make_unique<campaign::Scheduler>(*data_);
    scheduler_->device_table().add({"rig", "rig", test::cpus(1)});
    lane_scheduler_ = std::make_unique<LaneScheduler>(*data_, *scheduler_, static_cast<SessionHost&>(*this));
    for (const ledger::Campaign& each : ledger().campaigns.list()) scheduler_->add_campaign(each.id);
  }

  void add_model(const std::string& name, const std::string& fallback = "") {
    set_model(*data_,
              {.name = name,
               .url = "http://127.0.0.1:1/v1",
               .model = name,
               .fallback = fallback,
               .input_price = 2,
               .output_price = 10},
              "owner");
  }

  Id add(const std::string& role) {
    return add_lane(*data_,
                    {.campaign = kCampaign, .role = parse_enum<ledger::LaneRole>(role), .model = "main"},
                    "owner");
  }

  void change(const std::function<void(ledger::Campaign&)>& edit) {
    ledger::Campaign changed = campaign();
    edit(changed);
    ledger().campaigns.change(changed, "owner");
  }

  // The order's checkout with this file written.
  Work edited(const Order& order, const std::string& name, const std::string& text) {
    repo::Repository& git = data_->repository(kCampaign);
    repo::Edits edits;
    for (const repo::Change& change : git.changes(order.session.base, order.start))
      edits[change.path] = git.read(order.start, change.path);
    edits["src/" + name] = repo::File{repo::Mode::file, text};
    return {git.commit(order.session.base, edits, text), text};
  }

  static judge::Judgement ruling(const campaign::Assignment& assignment, Verdict verdict, double gain = 0) {
    if (!assignment.subject.attempt)
      return {.verdict = Verdict::finding, .calibration = judge::Calibration{}};
    return measured(verdict, gain);
  }

  static judge::Judgement measured(Verdict verdict, double gain) {
    return {.verdict = verdict,
            .reason = "scripted",
            .seconds = 1,
            .metrics = {{"sum",
                         "",
                         kit::MetricRole::goal,
                         judge::Against::champion,
                         false,
                         {1, 1 + gain, gain, gain, gain, 10}}}};
  }

  ScratchFolder scratch_;
  std::int64_t now_ = 1'000'000;
  std::unique_ptr<DataFolder> data_;
  std::unique_ptr<campaign::Scheduler> scheduler_;
  std::unique_ptr<LaneScheduler> lane_scheduler_;
};

}  // namespace thermite::agents
