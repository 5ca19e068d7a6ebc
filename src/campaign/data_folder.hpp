#pragma once

// A data folder, and the rules that keep its parts in step:
//
//   ledger.sqlite        the record
//   repositories/*.git   one for each campaign
//   kits/                pinned kits
//   transcripts/         what each agent said and did
//   keys/                models' keys, which no backup holds
//   sessions/            the checkouts of agents at work
//   drafts/              kits that a model wrote, until their owner takes them
//   setups/              kits that the dashboard wrote
//   machines/            what each launcher remembers, such as the key to a rented pod
//   cache/               builds and scratch space; may be deleted while nothing runs
//
// Git objects are written first, then the ledger's transaction, which is the moment of commitment, and only
// then git's references. A crash in between leaves at most stray objects, a stale reference, or a kit or a
// repository that is marked as unrecorded. Opening the folder mends the reference, and removes what is
// marked.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "campaign/proposal.hpp"
#include "judge/job.hpp"
#include "kit/pinned_kit.hpp"
#include "ledger/ledger.hpp"
#include "repo/repository.hpp"

namespace thermite::campaign {

using judge::Judgement;
using ledger::Attempt;
using ledger::AttemptKind;
using ledger::AttemptState;
using ledger::Campaign;
using ledger::CampaignState;
using ledger::Ledger;
using ledger::Machine;
using ledger::MachineState;
using ledger::Ruling;

inline constexpr const char* kLedgerFile = "ledger.sqlite";
inline constexpr const char* kLockFile = "lock";
inline constexpr const char* kRepositoriesFolder = "repositories";
inline constexpr const char* kKitsFolder = "kits";
inline constexpr const char* kTranscriptsFolder = "transcripts";
inline constexpr const char* kChampionRef = "refs/heads/champion";

// What a judgement is about.
struct Case {
  Id campaign = 0;
  std::optional<Id> attempt;
  std::string champion;
  std::string commit;
  std::int64_t epoch = 1;
  std::string machine;  // The name of the one that judges it, if any does.
};

// The goal of a campaign that was given none.
std::string describe_goal(const kit::Manifest& kit);

// Of a stored judgement.
ledger::MachineUse use_of(Id campaign, const std::string& machine, const Judgement& judgement);

// Whether it takes attempts.
inline bool is_open(const Campaign& campaign) {
  return campaign.state == CampaignState::running || campaign.state == CampaignState::paused;
}
void require_open(const Campaign& campaign);

// Throws Error if the folder holds what only a ledger can account for, and its ledger is gone or empty.
void require_ledger_beside_data(const fs::path& folder);

// For one thread at a time, and one process for each folder. The const methods, which may take long, are for
// any thread at any time.
class DataFolder {
 public:
  explicit DataFolder(const fs::path& folder, const Clock& clock = system_clock());

  Ledger& ledger() { return ledger_; }
  const fs::path& folder() const { return folder_; }
  const Clock& clock() const { return clock_; }
  judge::Workplace workplace(sandbox::CpuSet cpus = {}) const;
  const kit::PinnedKit& kit(Id campaign);
  repo::Repository& repository(Id campaign);
  // Throws if its kit cannot be read, or git's references cannot be brought up to the ledger.
  void require_usable(Id campaign);

  // These write a campaign's kit and repository, for `add_campaign` to put on record. They throw BadInput.
  kit::PinnedKit pin_kit(const fs::path& kit_folder) const;
  Campaign prepare_campaign(const fs::path& kit_folder, const std::string& name = {},
                            const std::string& goal = {}) const;
  Campaign prepare_fork(Campaign source, const std::string& commit) const;
  // `fill` adds more in the same transaction.
  Id add_campaign(const Campaign& prepared, const ledger::BestChampions& best = {},
                  const std::function<void(Id)>& fill = {});
  Id create_campaign(const fs::path& kit_folder) { return add_campaign(prepare_campaign(kit_folder)); }
  // The newest campaign that has this kit as it is now. Throws BadInput if there is only one from before it
  // changed.
  std::optional<Id> find_campaign(const fs::path& kit_folder);

  // The one way in for agents and people. A patch that cannot be applied is kept too, with its verdict. While
  // the project does not work, every change is a repair. Throws Conflict if the campaign is stopped.
  Id submit(Draft draft);
  Id submit(Id campaign, Proposal proposal);
  // Records an attempt that has its verdict already, whatever the campaign's state.
  Id record(const Attempt& attempt, const Judgement& verdict, const ledger::SubmissionKey& key = {});
  // Queues an attempt whose commit exists.
  Id enqueue(const Attempt& attempt, const ledger::SubmissionKey& key = {});

  // A job for the present champion, with no candidate yet.
  judge::Job job(Id campaign, judge::Purpose purpose);
  // Records a judgement that decides nothing. An attempt returns to the queue.
  void note(const Case& subject, const Judgement& judgement);
  // Records a win that waits for a person.
  void hold(const Case& subject, const Judgement& judgement);
  // Gives an attempt its verdict, and promotes it if it won: the one way to a better champion.
  // `with_promotion` runs in the same transaction.
  void settle(
      const Case& subject, const Judgement& judgement, bool was_held = false,
      const std::function<void()>& with_promotion = [] {});

  // Adds a job's time, energy and cost to its campaign's. The three above do so themselves.
  void count_use(const Case& subject, const Judgement& judgement);

  // Brings git's references up to the ledger. If that fails, they stay behind until `catch_up` succeeds.
  void publish(Id id);
  void catch_up();

 private:
  struct KitDamage {
    std::string cause;
    std::int64_t until_ms = 0;  // When the kit is read again.
  };

  Ruling ruling_on(const Case& subject, const Judgement& judgement);
  // Before the ruling is recorded.
  void warn_of_last_look(const Ruling& ruling);

  void mend_references(const Campaign& campaign);
  void remove_debris();
  Campaign with_repository(Campaign campaign,
                           const std::function<void(repo::Repository&, Campaign&)>& fill) const;

  fs::path folder_;
  Fd lock_;
  const Clock& clock_;
  Ledger ledger_;
  std::map<std::string, kit::PinnedKit> kits_;  // By hash.
  std::map<std::string, KitDamage> damaged_kits_;
  std::set<Id> behind_;
  std::map<std::string, repo::Repository> repositories_;  // By name.
};

// Waits for the data folder, and has it to itself.
using WithData = std::function<void(const std::function<void(DataFolder&)>&)>;

// Which campaigns are on the same repository, and so share what they learn.
class DataFolder;

// The URL or the folder that the kit's source came from. Two clones are two projects, since one may be
// private.
std::string project_of(const kit::PinnedKit& kit);

// Format 1 did not store a campaign's project. Where its kit cannot tell for sure, it gets one of its own.
void name_stored_projects(DataFolder& data);

}  // namespace thermite::campaign
