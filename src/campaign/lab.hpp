#pragma once

// A data folder, and the rules that keep its parts in step:
//
//   ledger.sqlite        the record
//   repositories/*.git   one for each campaign
//   kits/                pinned kits
//   cache/               builds and scratch space; may be deleted while nothing runs
//
// Git objects are written first, then the ledger's transaction, which is the moment of commitment, and only
// then git's references. A crash in between leaves at most stray objects or a stale reference, which opening
// the folder mends.

#include <map>
#include <optional>
#include <string>

#include "judge/job.hpp"
#include "ledger/ledger.hpp"
#include "repo/repository.hpp"

namespace thermite::campaign {

using ledger::Id;

inline constexpr const char* kLedgerFile = "ledger.sqlite";
inline constexpr const char* kRepositoriesFolder = "repositories";
inline constexpr const char* kKitsFolder = "kits";
inline constexpr const char* kChampionRef = "refs/heads/champion";

struct Proposal {
  enum class Kind { change, clean_up, finding };
  std::string title;
  std::string patch;
  std::string hypothesis;
  std::string author = "owner";
  Kind kind = Kind::change;
  std::optional<Id> parent;  // The attempt that the patch is written against. Default: the champion.
  repo::Edits edits;         // In place of a patch, from code of ours.
};

// What a judgement is about.
struct Case {
  Id campaign = 0;
  std::optional<Id> attempt;
  std::string champion;
  std::string commit;
};

// For one thread at a time, and one process for each folder.
class Lab {
 public:
  explicit Lab(const fs::path& folder, const Clock& clock = system_clock());

  ledger::Ledger& ledger() { return ledger_; }
  const Clock& clock() const { return clock_; }
  judge::Workplace workplace(sandbox::CpuSet cpus = {}) const;
  const kit::PinnedKit& kit(Id campaign);
  repo::Repository& repository(Id campaign);

  // Pins the kit and imports its project. Throws BadInput.
  Id create_campaign(const fs::path& kit_folder, const std::string& name = {}, const std::string& goal = {});
  // The newest campaign that has this kit as it is now. Throws BadInput if there is only one from before it
  // changed.
  std::optional<Id> find_campaign(const fs::path& kit_folder);

  // A patch that cannot be applied is kept too, with its verdict. Throws BadInput only for a bad title,
  // hypothesis or parent.
  Id submit(Id campaign, Proposal proposal);

  // A job for the present champion, with no candidate yet.
  judge::Job job(Id campaign, judge::Purpose purpose);
  // Records a judgement that decides nothing. An attempt returns to the queue.
  void note(const Case& subject, const judge::Judgement& judgement);
  // Gives an attempt its verdict, and promotes it if it won: the one way in which a champion changes.
  void settle(const Case& subject, const judge::Judgement& judgement);

 private:
  ledger::Ruling ruling_on(const Case& subject, const judge::Judgement& judgement);
  void mend_references(const ledger::Campaign& campaign);

  fs::path folder_;
  Fd lock_;
  const Clock& clock_;
  ledger::Ledger ledger_;
  std::map<Id, kit::PinnedKit> kits_;
  std::map<Id, repo::Repository> repositories_;
};

}  // namespace thermite::campaign
