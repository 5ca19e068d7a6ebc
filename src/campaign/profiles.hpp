#pragma once

// Keeps a profile of each champion. Each is taken on a borrowed device, so never beside a timed run.

#include "campaign/scheduler.hpp"

namespace thermite::campaign {

class ProfileKeeper {
 public:
  ProfileKeeper(DataFolder& data, Scheduler& scheduler) : data_(data), scheduler_(scheduler) {}

  // Asks for what these campaigns lack, now or at a later call, and stores what has come.
  void tick(const std::set<Id>& changed);
  // Whether a lane had better wait for the champion's profile. A model costs more than the wait, so it waits
  // for each. Anything else waits only for the first.
  bool is_awaited(const Campaign& campaign, bool has_model);

 private:
  struct Taking {
    std::shared_ptr<Loan> loan;
    std::future<Judgement> answer;
    std::int64_t epoch = 0;
  };

  // False if it has to be looked at again.
  bool settle(Id id);
  bool has_waited_enough(const Campaign& campaign);

  DataFolder& data_;
  Scheduler& scheduler_;
  std::set<Id> unsettled_;
  std::map<Id, std::int64_t> awaited_;  // Since when.
  std::map<Id, Taking> taking_;
  std::map<Id, std::int64_t> lacking_since_ms_;
  std::map<Id, std::int64_t> busy_ms_;  // When its judge was last seen with work.
};

void store_profile(DataFolder& data, const Case& champion, const Judgement& judgement);
judge::Profile read_profile(const ledger::StoredProfile& stored);
// Nothing if it is missing or failed, so that whoever asks gets another try.
std::optional<judge::Profile> find_whole_profile(const Ledger& ledger, const Campaign& campaign,
                                                 const std::string& commit);

// For a brief: how long a run takes, and the top of the champion's profile or else of the newest.
std::string describe_hot_spots(const Ledger& ledger, const Campaign& campaign);

}  // namespace thermite::campaign
