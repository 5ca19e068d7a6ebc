#pragma once

// Decides what each rig judges next, and what follows from each answer. It starts no thread and never
// sleeps, so a test can play the rigs and the clock. dispatcher.hpp drives it with this machine's devices,
// and fleet.hpp with the others.
//
// Whatever a campaign's kit, repository or records throw blocks that campaign alone. Only ledger::Unavailable
// gets out, and then nothing has been counted, so the same call may be made again.

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "campaign/activity.hpp"
#include "campaign/assignment.hpp"
#include "campaign/backoff.hpp"
#include "campaign/fair_share.hpp"

namespace thermite::campaign {

// Jobs of one campaign that wait for a device.
struct Demand {
  Id campaign = 0;
  kit::Measure needs;
  std::size_t jobs = 0;
};

class Scheduler {
 public:
  // An attempt is set aside as `error` once its judging has failed this often,
  static constexpr std::int64_t kMostErrors = 3;
  // or has begun this often, in case it is what kills this process.
  static constexpr std::int64_t kMostTries = 10;

  Scheduler(DataFolder& data, std::function<void(const Notice&)> on_notice = {})
      : data_(data), on_notice_(std::move(on_notice)) {}

  // Only campaigns that were added get turns, and for attempts only while they are running.
  void add_campaign(Id campaign) { reconsider(campaign); }

  // From now on, each new champion is measured against its baseline: while no attempt waits, or else after
  // this many.
  void measure_champions() { measures_champions_ = true; }
  static constexpr int kAttemptsBetweenComparisons = 20;

  // After its owner changed something: adds it if need be, and ends any pause after a failure.
  void reconsider(Id campaign);
  // After the owner changed a machine, which may be what they failed on.
  void reconsider_blocked();

  // From now on, a campaign that fits no device waits for a rig to join, and is not blocked.
  void expect_rigs() { expects_rigs_ = true; }
  const DataFolder& data() const { return data_; }
  DeviceTable& device_table() { return device_table_; }
  const DeviceTable& device_table() const { return device_table_; }
  const Activity& activity() const { return activity_; }
  // Its jobs must have ended.
  void remove_rig(const std::string& rig);

  // Loans take turns with the campaign's attempts, so a verdict waits for one of them at most.
  void lend(Id campaign, std::shared_ptr<Loan> loan);

  std::optional<Assignment> next(const std::string& rig, std::size_t device = 0);
  void progress(const Assignment& assignment, const judge::Progress& progress);
  // False once the owner has made its answer pointless.
  bool is_wanted(const Assignment& assignment) const;
  // Whether an attempt may run past its budget: nothing waits for its device, and its time is not limited.
  bool has_spare_time(const Assignment& assignment) const;
  void finish(const Assignment& assignment, Judgement judgement);
  // It was interrupted. That counts as a try only where the job may be the cause.
  void abandon(const Assignment& assignment, bool counts_as_try = false);
  // It cannot be carried out or recorded, for a fault of its campaign's.
  void fail(const Assignment& assignment, const std::exception& cause);

  // An answer that waits to be stored is not being judged.
  std::set<Id> campaigns_being_judged() const;
  std::vector<Demand> demand() const;
  // Reserves devices that models have for the campaigns that can use no others, which asks the models to
  // leave them. With `nothing`, all reservations end.
  enum class Asking { nothing, jobs, comparisons_too };
  void ask_for_lent_devices(Asking asking);
  // Why this device rests from some campaigns.
  std::vector<std::string> doubts_about(const std::string& rig, std::size_t device) const;

 private:
  struct RunningJobs {
    std::set<std::string> calibrations;  // Their placements' names.
    std::map<Id, std::string> attempts;  // With their trees.
    std::set<Id> ended;                  // Those of them whose end is not yet stored.
    bool has_comparison = false;
    bool has_weighing = false;
  };
  struct Loans {
    std::deque<std::shared_ptr<Loan>> waiting;
    bool had_last_turn = false;
  };
  // What is known of a campaign beyond the ledger.
  struct State {
    RunningJobs running;
    Loans loans;
    Backoff backoff;
    FailedPlacements failed_placements;
    bool needs_calibration = false;  // Its champion must prove itself again.
    bool is_unusable = false;        // When its files were last looked at.
    bool weighed_last = false;       // A weighing takes turns with its other jobs.
    Id newest_repair = 0;
    int attempts_since_comparison = 0;
    std::int64_t idle_in_version = -1;  // Of the ledger.
  };
  // A device that asks for work.
  struct Offer {
    const std::string& rig;
    std::size_t device;
    std::int64_t ledger_version;
  };

  // scheduler.cpp: what to judge next.
  std::optional<Assignment> next_of(Id campaign, State& state, const Offer& offer);
  std::optional<Assignment> next_loan(Id campaign, State& state, const Offer& offer);
  std::optional<Assignment> next_own(Id campaign, State& state, const Offer& offer);
  std::optional<Assignment> next_weighing(Id campaign, State& state, const Offer& offer);
  std::optional<Assignment> next_job(Id campaign, State& state, const Offer& offer);
  std::optional<Assignment> next_attempt(Id campaign, State& state, const Placement& placement);
  std::optional<Placement> gather(Id campaign, const kit::Measure& needs, const Offer& offer,
                                  bool may_reserve);
  std::optional<Assignment> assign(const Attempt& attempt, State& state, const Placement& placement,
                                   bool& must_wait);
  Assignment calibration(const Campaign& campaign, State& state, const Placement& placement);
  std::optional<Assignment> comparison(const Campaign& campaign, State& state, const Placement& placement);
  std::optional<judge::Calibration> stored_calibration(Id campaign, const Placement& placement) const;
  void begin(Assignment& assignment, State& state);
  bool is_pausing(Id campaign, State& state);
  void require_usable(Id campaign, State& state);
  bool is_comparison_due(const Campaign& campaign, const State& state) const;
  bool is_proven(Id campaign, const State& state, const Placement& placement) const;
  std::size_t count_waiting(const Campaign& campaign, const State& state) const;
  bool has_waiting_weighing(Id campaign, const State& state) const;
  bool is_needed(const Placement& placement) const;
  std::optional<Placement> only_lent_placement(Id campaign) const;

  // answers.cpp: what follows from a judgement. Each makes its one transaction before it changes `state`.
  void finish_job(const Assignment& assignment, State& state, Judgement& judgement);
  void finish_calibration(const Assignment& assignment, State& state, const Judgement& judgement);
  void finish_failed_calibration(const Assignment& assignment, State& state, Judgement& judgement);
  void finish_attempt(const Assignment& assignment, State& state, Judgement& judgement);
  void store_calibration(const Assignment& assignment, const Judgement& judgement);
  void put_back(const Assignment& assignment, bool counts_as_try);
  void lend_again(const Assignment& assignment);
  void release(const Assignment& assignment);
  void block(const Case& subject, const Judgement& judgement);
  void rest_placement(const Assignment& assignment, State& state, const std::string& reason);
  void notify(Notice::Kind kind, const Case& subject, const Judgement& judgement) const;

  DataFolder& data_;
  std::function<void(const Notice&)> on_notice_;
  std::map<Id, State> states_;
  FairShare fair_share_;
  DeviceTable device_table_;
  Activity activity_;
  bool measures_champions_ = false;
  bool expects_rigs_ = false;
};

}  // namespace thermite::campaign
