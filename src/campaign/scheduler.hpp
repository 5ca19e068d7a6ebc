#pragma once

// Decides what each rig judges next, and what follows from each answer. It starts no thread and never
// sleeps, so a test can play the rigs and the clock. dispatcher.hpp drives it with this machine's devices,
// and fleet.hpp with the others.

#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "campaign/activity.hpp"
#include "campaign/floor.hpp"
#include "campaign/lab.hpp"

namespace thermite::campaign {

// Fills a campaign's queue when it runs empty.
class Proposer {
 public:
  virtual ~Proposer() = default;
  // Nothing when it has no idea for the present champion.
  virtual std::optional<Proposal> propose(Lab& lab, Id campaign) = 0;
};

// A job for an agent's own information. Nothing of it goes on record but what it cost.
struct Loan {
  judge::Job job;
  std::promise<judge::Judgement> answer;
  std::atomic<bool> has_device = false;
  std::atomic<bool> is_withdrawn = false;
};

struct Assignment {
  Case subject;
  Team team;
  judge::Job job;
  bool gives_way = false;  // To other work that has no other device.
  std::shared_ptr<Loan> loan;
};

// Jobs of one campaign that wait for a device.
struct Demand {
  Id campaign = 0;
  kit::Measure needs;
  std::size_t jobs = 0;
};

struct Notice {
  enum class Kind {
    calibrated,
    blocked,  // The baseline or the champion fails. The queue waits, and this is tried again.
    decided,
    held,       // It won, and waits for an auditor or a person.
    retrying,   // The rig or the kit failed.
    rejudging,  // It won, but against a champion that has moved on.
    benched,    // One device failed, and rests while the others go on.
  };
  Kind kind;
  const Case& subject;
  const judge::Judgement& judgement;
};

class Scheduler {
 public:
  // An attempt is set aside as `error` once its judging has failed this often,
  static constexpr std::int64_t kMostErrors = 3;
  // or has begun this often, in case it is what kills this process.
  static constexpr std::int64_t kMostTries = 10;

  Scheduler(Lab& lab, std::function<void(const Notice&)> on_notice = {});

  // Only campaigns that were added get turns, and only while they are running.
  void add_campaign(Id campaign, std::unique_ptr<Proposer> proposer = nullptr);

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
  Floor& floor() { return floor_; }
  const Floor& floor() const { return floor_; }
  const Activity& activity() const { return activity_; }
  // Its jobs must have ended.
  void remove_rig(const std::string& rig);

  // Loans take turns with the campaign's attempts, so a verdict waits for one of them at most.
  void lend(Id campaign, std::shared_ptr<Loan> loan);

  // The campaign that has the fewest devices goes first, and among equals the one that has had the least
  // device time, so a slow kit cannot crowd out a quick one.
  std::optional<Assignment> next(const std::string& rig, std::size_t device = 0);
  void progress(const Assignment& assignment, const judge::Progress& progress);
  // False once the owner has made its answer pointless.
  bool is_wanted(const Assignment& assignment) const;
  // Whether an attempt may run past its budget: nothing waits for its device, and its time is not limited.
  bool has_spare_time(const Assignment& assignment) const;
  // If this throws, it may be called again.
  void finish(const Assignment& assignment, judge::Judgement judgement);
  // It was interrupted. That counts as a try only where the job may be the cause.
  void abandon(const Assignment& assignment, bool counts_as_try = false);

  std::set<Id> campaigns_being_judged() const;
  // Whether work is running or waits to be retried. Blocked campaigns do not count.
  bool is_busy() const;
  std::vector<Demand> demand() const;
  // Why this device rests from some campaigns.
  std::vector<std::string> doubts_about(const std::string& rig, std::size_t device) const;

 private:
  // What a campaign holds against one team, which failed it while others may not.
  struct Doubt {
    Team team;
    int failures = 0;
    std::int64_t not_before_ms = 0;
    std::string reason;  // Empty once it has judged the champion again.
  };
  struct Turn {
    std::unique_ptr<Proposer> proposer;
    double used_seconds = 0;
    std::int64_t last_served = 0;
    std::int64_t idle_in_version = -1;  // Of the ledger.
    std::int64_t not_before_ms = 0;
    int failures = 0;                     // In a row.
    bool doubted = false;                 // Its champion must prove itself again.
    std::set<std::string> calibrating;    // Teams.
    std::map<std::string, Doubt> doubts;  // By team.
    std::map<Id, std::string> judging;    // Trees, by attempt.
    bool is_comparing = false;
    int attempts_since_comparison = 0;
    std::deque<std::shared_ptr<Loan>> loans;
    bool has_just_lent = false;
  };
  // A device that asks for work.
  struct Offer {
    const std::string& rig;
    std::size_t device;
    std::int64_t ledger_version;
  };

  // scheduler.cpp: what to judge next.
  std::vector<Id> order_for(const Offer& offer);
  std::optional<Assignment> next_of(Id campaign, Turn& turn, const Offer& offer);
  std::optional<Assignment> next_loan(Id campaign, Turn& turn, const Offer& offer);
  std::optional<Assignment> next_job(Id campaign, Turn& turn, const Offer& offer);
  std::optional<Assignment> next_attempt(Id campaign, Turn& turn, const Team& team);
  std::optional<Assignment> next_repair(Id campaign, Turn& turn, const Team& team);
  std::optional<Team> gather(Id campaign, const kit::Measure& needs, const Offer& offer, bool may_reserve);
  std::optional<Assignment> assign(const ledger::Attempt& attempt, Turn& turn, const Team& team,
                                   bool& must_wait);
  Assignment calibration(const ledger::Campaign& campaign, Turn& turn, const Team& team);
  std::optional<Assignment> comparison(const ledger::Campaign& campaign, Turn& turn, const Team& team);
  bool is_comparison_due(const ledger::Campaign& campaign, const Turn& turn) const;
  bool is_proven(Id campaign, const Turn& turn, const Team& team) const;
  std::size_t count_waiting(const ledger::Campaign& campaign, const Turn& turn) const;
  bool is_needed(const Team& team) const;

  // answers.cpp: what follows from a judgement.
  void finish_job(const Assignment& assignment, judge::Judgement judgement);
  void finish_calibration(const Assignment& assignment, const judge::Judgement& judgement);
  void finish_attempt(const Assignment& assignment, judge::Judgement judgement);
  void release(const Assignment& assignment);
  void decide(const Case& subject, const judge::Judgement& judgement);
  void block(const Case& subject, const judge::Judgement& judgement);
  void bench(const Assignment& assignment, const judge::Judgement& judgement);
  void back_off(Turn& turn);
  void notify(Notice::Kind kind, const Case& subject, const judge::Judgement& judgement) const;

  Lab& lab_;
  std::function<void(const Notice&)> on_notice_;
  std::map<Id, Turn> turns_;
  Floor floor_;
  Activity activity_;
  bool measures_champions_ = false;
  bool expects_rigs_ = false;
  std::int64_t served_ = 0;
  double level_seconds_ = 0;  // What the campaign last served had used.
};

}  // namespace thermite::campaign
