#pragma once

// Decides what each rig judges next, and what follows from each answer. It starts no thread and never
// sleeps, so a test can play the rigs and the clock. dispatcher.hpp drives it with real ones.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "campaign/lab.hpp"

namespace thermite::campaign {

// Fills a campaign's queue when it runs empty.
class Proposer {
 public:
  virtual ~Proposer() = default;
  // Nothing when it has no idea for the present champion.
  virtual std::optional<Proposal> propose(Lab& lab, Id campaign) = 0;
};

struct Assignment {
  Case subject;
  std::string rig;
  judge::Job job;
  bool gives_way = false;  // To any other work.
};

struct Notice {
  enum class Kind {
    calibrated,
    blocked,  // The baseline or the champion fails. The queue waits, and this is tried again.
    decided,
    held,       // It won, and waits for an auditor or a person.
    retrying,   // The rig or the kit failed.
    rejudging,  // It won, but against a champion that has moved on.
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

  // The campaign that has had the least device time goes first, so a slow kit cannot crowd out a quick one.
  std::optional<Assignment> next(const std::string& rig);
  void progress(const Assignment& assignment, judge::Phase phase);
  // False once the owner has made its answer pointless.
  bool is_wanted(const Assignment& assignment) const;
  // If this throws, it may be called again.
  void finish(const Assignment& assignment, judge::Judgement judgement);
  // It was interrupted, which counts as no try.
  void abandon(const Assignment& assignment);

  std::set<Id> campaigns_being_judged() const;
  // Whether work is running or waits to be retried. Blocked campaigns do not count.
  bool is_busy() const;

 private:
  struct Turn {
    std::unique_ptr<Proposer> proposer;
    double used_seconds = 0;
    std::int64_t not_before_ms = 0;
    int failures = 0;                   // In a row.
    bool doubted = false;               // Its champion must prove itself again.
    std::set<std::string> calibrating;  // Rigs.
    std::map<Id, std::string> judging;  // Trees, by attempt.
    bool is_comparing = false;
    int attempts_since_comparison = 0;
  };

  std::optional<Assignment> next_of(Id campaign, Turn& turn, const std::string& rig);
  std::optional<Assignment> assign(const ledger::Attempt& attempt, Turn& turn, const std::string& rig,
                                   bool& must_wait);
  std::optional<Assignment> comparison(Id campaign, Turn& turn, const std::string& rig);
  void finish_calibration(const Assignment& assignment, const judge::Judgement& judgement);
  void finish_attempt(const Assignment& assignment, judge::Judgement judgement);
  void decide(const Case& subject, const judge::Judgement& judgement);
  void block(const Case& subject, const judge::Judgement& judgement);
  void back_off(Turn& turn);
  void notify(Notice::Kind kind, const Case& subject, const judge::Judgement& judgement) const;

  Lab& lab_;
  std::function<void(const Notice&)> on_notice_;
  std::map<Id, Turn> turns_;
  bool measures_champions_ = false;
  double level_seconds_ = 0;  // What the campaign last served had used.
};

}  // namespace thermite::campaign
