#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "ledger/database.hpp"
#include "ledger/records.hpp"

namespace thermite::ledger {

// Each change is one transaction, with its event. For one thread at a time. A lookup by an id that does not
// exist throws BadInput.
class Ledger {
 public:
  Ledger(const fs::path& file, Database::Access access, const Clock& clock = system_clock());

  Id add_campaign(const Campaign& campaign);
  Campaign campaign(Id id) const;
  std::vector<Campaign> campaigns() const;
  // An empty reason unblocks.
  void set_blocked(Id campaign, const std::string& reason);
  BestChampions best_champions(Id campaign) const;
  std::optional<std::string> calibration(Id campaign, const std::string& machine) const;
  void set_calibration(Id campaign, const std::string& machine, const std::string& json);
  std::int64_t held_out_looks(Id campaign) const;

  Id add_attempt(const Attempt& attempt);
  // For one that never reaches the judge.
  Id add_finished_attempt(const Attempt& attempt, Ruling ruling, const Evidence& evidence);
  Attempt attempt(Id id) const;
  // Oldest first, or newest first from `before`.
  std::vector<Attempt> attempts(Id campaign, Id after, std::int64_t limit) const;
  std::vector<Attempt> attempts_before(Id campaign, Id before, std::int64_t limit) const;
  std::vector<Attempt> queued_attempts(Id campaign, std::int64_t limit) const;
  bool has_unfinished_attempts(Id campaign) const;
  // `more_tries` is added to the count of tries.
  void set_state(Id attempt, const std::string& state, std::int64_t more_tries = 0);
  // After a restart: whatever was being judged goes back to the queue.
  void requeue_unfinished();

  // A ruling that decides nothing: about the champion, or on an attempt that returns to the queue.
  Id note(const Ruling& ruling, const Evidence& evidence);
  // An attempt's verdict. Throws Error if it already has one.
  Id settle(const Ruling& ruling, const Evidence& evidence);
  // The verdict and the new champion, together or not at all. Throws Error if the champion has moved.
  Id promote(const Ruling& ruling, const Evidence& evidence, const BestChampions& best);
  Ruling ruling(Id id) const;
  std::vector<Ruling> rulings_on(Id attempt) const;
  Evidence evidence(Id ruling) const;

  // Among attempts of one kind whose build was judged against this champion: the first with this tree, and
  // the first for each hash of artifacts.
  std::optional<Id> find_judged_tree(Id campaign, const std::string& champion, const std::string& kind,
                                     const std::string& tree) const;
  std::map<std::string, Id> judged_artifacts(Id campaign, const std::string& champion,
                                             const std::string& kind) const;

  std::vector<Event> events(Id after, std::int64_t limit) const;
  // What is wrong with the file, the hash chain, or rows that disagree with their events. Empty if nothing.
  std::vector<std::string> verify() const;

 private:
  Id insert_attempt(const Attempt& attempt);
  Id insert_ruling(Ruling ruling, const Evidence& evidence, bool is_final);
  void append(Id campaign, std::optional<Id> attempt, const char* kind, std::string body);

  Database database_;
  const Clock& clock_;
};

}  // namespace thermite::ledger
