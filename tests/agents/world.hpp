#pragma once

// A campaign whose clock, agents and judge the test plays. Ledger and git are real, and in memory where the
// machine allows.

#include <memory>

#include "agents/crew/crew.hpp"
#include "agents/crew/roster.hpp"
#include "support/devices.hpp"
#include "support/support.hpp"

namespace thermite::agents {

class World : public testing::Test, protected Clock, protected Workshop {
 protected:
  static constexpr std::int64_t kMinute = 60'000;
  static constexpr std::int64_t kHour = 60 * kMinute;
  static constexpr Id kCampaign = 1;

  World() : scratch_(fs::is_directory("/dev/shm") ? "/dev/shm" : fs::temp_directory_path()) {
    restart();
    scheduler_->add_campaign(lab_->create_campaign(test::source_folder() / "tests/kits/sum"));
  }

  std::int64_t now_ms() const override { return now_; }
  ledger::Ledger& ledger() { return lab_->ledger(); }
  ledger::Campaign campaign() { return ledger().campaign(kCampaign); }
  ledger::Lane lane(Id id) { return ledger().get<ledger::Lane>(id); }
  fs::path data() const { return scratch_.path() / "data"; }

  // As after kill -9: only the data folder is left.
  void restart() {
    crew_.reset();
    scheduler_.reset();
    lab_.reset();
    lab_ = std::make_unique<Lab>(data(), static_cast<const Clock&>(*this));
    scheduler_ = std::make_unique<campaign::Scheduler>(*lab_);
    scheduler_->floor().add({"rig", "rig", test::cpus(1)});
    crew_ = std::make_unique<Crew>(*lab_, *scheduler_, static_cast<Workshop&>(*this));
    for (const ledger::Campaign& each : ledger().campaigns()) scheduler_->add_campaign(each.id);
  }

  void add_model(const std::string& name, const std::string& fallback = "") {
    set_model(*lab_,
              {.name = name,
               .url = "http://127.0.0.1:1/v1",
               .model = name,
               .fallback = fallback,
               .input_price = 2,
               .output_price = 10},
              "owner");
  }

  Id add(const std::string& role) {
    return add_lane(*lab_, {.campaign = kCampaign, .role = role, .model = "main"}, "owner");
  }

  void change(const std::function<void(ledger::Campaign&)>& edit) {
    ledger::Campaign changed = campaign();
    edit(changed);
    ledger().change_campaign(changed, "owner");
  }

  // The order's checkout with this file written.
  Work edited(const Order& order, const std::string& name, const std::string& text) {
    repo::Repository& git = lab_->repository(kCampaign);
    repo::Edits edits;
    for (const repo::Change& change : git.changes(order.session.base, order.start))
      edits[change.path] = git.read(order.start, change.path);
    edits["src/" + name] = repo::File{repo::Mode::file, text};
    return {git.commit(order.session.base, edits, text), text};
  }

  static judge::Judgement ruling(const campaign::Assignment& assignment, judge::Verdict verdict,
                                 double gain = 0) {
    if (!assignment.subject.attempt)
      return {.verdict = judge::Verdict::finding, .calibration = judge::Calibration{}};
    return {.verdict = verdict,
            .reason = "scripted",
            .seconds = 1,
            .metrics = {{"sum", "", "goal", "champion", false, {1, 1 + gain, gain, gain, gain, 10}}}};
  }

  ScratchFolder scratch_;
  std::int64_t now_ = 1'000'000;
  std::unique_ptr<Lab> lab_;
  std::unique_ptr<campaign::Scheduler> scheduler_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace thermite::agents
