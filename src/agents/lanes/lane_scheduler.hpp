#pragma once

// Decides when each lane starts an agent, with what, and what follows when it ends. It starts no thread,
// never sleeps, and keeps all that matters in the ledger, so a simulation can play the agents and the clock,
// and restart it at any moment.

#include <map>
#include <set>
#include <string>

#include "agents/lanes/orders.hpp"
#include "agents/lanes/tuner.hpp"
#include "campaign/combining.hpp"
#include "campaign/profiles.hpp"

namespace thermite::agents {

struct SessionStatus {
  std::int64_t last_sign_ms = 0;  // Of life. A request in flight is one.
  std::string waits_for;          // If a provider makes it wait.
};

// Where agents run.
class SessionHost {
 public:
  virtual ~SessionHost() = default;

  // None of these blocks. Each order leads to one call of LaneScheduler::finish.
  virtual void start(const Order& order) = 0;
  // For a session that a restart cut off: reports what its checkout holds.
  virtual void salvage(const Order& order) = 0;
  virtual void stop(Id session) = 0;
  virtual SessionStatus status(Id session) const = 0;
};

// For the thread that has the data folder.
class LaneScheduler {
 public:
  // Of a longer gap between two ticks, nothing counts as work: the host slept.
  static constexpr std::int64_t kLongestTickMs = 120'000;

  LaneScheduler(DataFolder& data, campaign::Scheduler& scheduler, SessionHost& host)
      : data_(data), scheduler_(scheduler), host_(host) {}

  // While there is a `hindrance`, such as a full disk, no agent starts.
  void tick(const std::string& hindrance = {});
  // From now on, only lanes of the tuner work, and nothing is combined or profiled.
  void keep_agents_waiting() { starts_agents_ = false; }
  // From now on, each champion is profiled, and agents wait for that.
  void profile_champions() { profiles_.emplace(data_, scheduler_); }
  // Before a stop: ticks save it only now and then.
  void save_working_time();
  // If this throws, it may be called again.
  void finish(Id session_id, const Report& report);

 private:
  struct Running {
    std::int64_t worked_ms = 0;
    std::int64_t concluded_ms = 0;  // When it was first seen with an outcome.
  };

  // Each returns the lane's activity.
  std::string watch(Session session, const Lane& lane, std::int64_t passed_ms, std::set<Id>& at_work);
  std::string advance(Lane lane, const std::string& hindrance);
  std::string start_agent(const Campaign& campaign, const Lane& lane);
  std::string start_tuner(const Campaign& campaign, const Lane& lane);
  std::string start(const Order& order);

  void help_changed_campaigns();
  void read_verdict(Lane& lane);
  void count_working_time(const std::set<Id>& at_work, std::int64_t passed_ms);

  DataFolder& data_;
  campaign::Scheduler& scheduler_;
  SessionHost& host_;
  Tuner tuner_;
  std::optional<campaign::ProfileKeeper> profiles_;
  std::optional<Id> last_event_;
  std::map<Id, campaign::Combiner> combiners_;  // By campaign.
  bool starts_agents_ = true;
  std::map<Id, Running> running_;          // By session.
  std::map<Id, std::int64_t> unsaved_ms_;  // Working time, by campaign.
  std::optional<std::int64_t> last_tick_ms_;
};

}  // namespace thermite::agents
