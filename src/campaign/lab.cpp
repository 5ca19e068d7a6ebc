#include "campaign/lab.hpp"

#include <algorithm>
#include <limits>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "judge/device.hpp"
#include "judge/judgement_json.hpp"
#include "judge/project.hpp"

namespace thermite::campaign {
namespace {

using judge::Verdict;

constexpr std::size_t kMaxTitleBytes = 500;
constexpr std::size_t kMaxProseBytes = 64 * kKiB;
constexpr std::size_t kKeptPatchBytes = kMiB;
constexpr auto kKindNames = std::to_array({"change", "clean_up", "finding"});

Fd lock_folder(const fs::path& folder) {
  make_private_folder(folder);
  Fd lock = try_lock(folder / "lock", LockKind::exclusive);
  if (!lock) throw BadInput("another Thermite is using {}", folder.native());
  return lock;
}

std::string checked_line(std::string_view what, const std::string& text) {
  if (trim(text).empty() || text.size() > kMaxTitleBytes)
    throw BadInput("the {} must have 1 to {} bytes", what, kMaxTitleBytes);
  return one_line(text, kMaxTitleBytes);
}

std::string checked_prose(std::string_view what, const std::string& text) {
  if (text.size() > kMaxProseBytes) throw BadInput("the {} is longer than 64 KiB", what);
  return printable(trim(text));
}

std::string describe_goal(const kit::Manifest& kit) {
  std::vector<std::string> goals;
  for (const kit::Metric& metric : kit.metrics) {
    if (metric.role == kit::Metric::Role::goal)
      goals.push_back((metric.lower_is_better ? "lower " : "raise ") + metric.name);
  }
  return join(goals, " or ");
}

std::string attempt_ref(Id attempt) { return fmt::format("refs/attempts/{}", attempt); }

ledger::Evidence evidence_of(const judge::Judgement& judgement) {
  ledger::Evidence evidence{judge::to_json(judgement, judge::Detail::samples)};
  for (const judge::Log& log : judgement.logs) evidence.logs.push_back({log.name, log.text, log.is_private});
  return evidence;
}

// Which earlier champions stay the mark to beat, once this winner is champion.
ledger::BestChampions best_after(const kit::Manifest& kit, ledger::BestChampions best,
                                 const std::string& champion, const judge::Judgement& win) {
  for (const kit::Metric& metric : kit.metrics) {
    const bool has_earlier_best = best.contains(metric.name);
    const std::vector<judge::MetricResult>& results = has_earlier_best ? win.references : win.metrics;
    // The judge lists a metric's best champion before its baseline.
    const auto result = std::ranges::find_if(results, [&](const judge::MetricResult& one) {
      return one.name == metric.name && one.against != "minimum" && one.against != "maximum";
    });
    if (!metric.tolerance || result == results.end()) continue;
    if (result->estimate.gain >= 0) {
      best.erase(metric.name);
    } else if (!has_earlier_best) {
      best[metric.name] = champion;
    }
  }
  return best;
}

}  // namespace

Lab::Lab(const fs::path& folder, const Clock& clock)
    : folder_(fs::absolute(folder)),
      lock_(lock_folder(folder_)),
      clock_(clock),
      ledger_(folder_ / kLedgerFile, ledger::Database::Access::write, clock) {
  ledger_.requeue_unfinished();
  for (const ledger::Campaign& campaign : ledger_.campaigns()) {
    try {
      mend_references(campaign);
    } catch (const Error& damage) {
      ledger_.set_blocked(campaign.id, damage.what());
    }
  }
}

void Lab::mend_references(const ledger::Campaign& campaign) {
  repo::Repository& git = repository(campaign.id);
  git.set_reference("refs/heads/baseline", campaign.baseline);
  git.set_reference(kChampionRef, campaign.champion);
  // Attempts are added one at a time, so only the newest can lack its reference.
  for (const ledger::Attempt& newest :
       ledger_.attempts_before(campaign.id, std::numeric_limits<Id>::max(), 1)) {
    if (!newest.commit.empty()) git.set_reference(attempt_ref(newest.id), newest.commit);
  }
}

judge::Workplace Lab::workplace(sandbox::CpuSet cpus) const {
  return {folder_ / "cache", std::move(cpus), {folder_}};
}

const kit::PinnedKit& Lab::kit(Id campaign) {
  if (!kits_.contains(campaign))
    kits_.emplace(campaign, kit::PinnedKit::open(folder_ / kKitsFolder, ledger_.campaign(campaign).kit));
  return kits_.at(campaign);
}

repo::Repository& Lab::repository(Id campaign) {
  if (!repositories_.contains(campaign)) {
    repositories_.emplace(campaign, repo::Repository::open(folder_ / kRepositoriesFolder /
                                                           ledger_.campaign(campaign).repository));
  }
  return repositories_.at(campaign);
}

Id Lab::create_campaign(const fs::path& kit_folder, const std::string& name, const std::string& goal) {
  const kit::PinnedKit pinned = kit::PinnedKit::pin(kit_folder, folder_ / kKitsFolder);
  ledger::Campaign campaign{
      .name = checked_line("name", name.empty() ? pinned.manifest().name : name),
      .goal = checked_prose("goal", goal.empty() ? describe_goal(pinned.manifest()) : goal),
      .kit = pinned.hash(),
      .repository = random_hex(6) + ".git"};
  const fs::path path = folder_ / kRepositoriesFolder / campaign.repository;
  try {
    repo::Repository git = repo::Repository::create(path);
    campaign.baseline = judge::import_baseline(git, pinned, kit_folder, {folder_});
    git.make_durable();  // One flush for the import and the pinned kit, rather than one for each file.
    campaign.id = ledger_.add_campaign(campaign);
  } catch (...) {
    remove_tree(path);
    throw;
  }
  mend_references(ledger_.campaign(campaign.id));
  return campaign.id;
}

std::optional<Id> Lab::find_campaign(const fs::path& kit_folder) {
  const kit::PinnedKit pinned = kit::PinnedKit::pin(kit_folder, folder_ / kKitsFolder);
  std::vector<ledger::Campaign> newest_first = ledger_.campaigns();
  std::ranges::reverse(newest_first);
  if (const auto same = std::ranges::find(newest_first, pinned.hash(), &ledger::Campaign::kit);
      same != newest_first.end())
    return same->id;
  for (const ledger::Campaign& campaign : newest_first) {
    if (kit(campaign.id).origin() != pinned.origin()) continue;
    throw BadInput("the kit has changed since campaign {} started ({}); undo that to resume it, or add --new",
                   campaign.id, one_line(join(pinned.differences(kit(campaign.id)), ", ")));
  }
  return std::nullopt;
}

Id Lab::submit(Id campaign_id, Proposal proposal) {
  const ledger::Campaign campaign = ledger_.campaign(campaign_id);
  ledger::Attempt attempt{.campaign = campaign_id,
                          .parent = proposal.parent ? proposal.parent : campaign.champion_attempt,
                          .kind = kKindNames.at(static_cast<std::size_t>(proposal.kind)),
                          .title = checked_line("title", proposal.title),
                          .hypothesis = checked_prose("hypothesis", proposal.hypothesis),
                          .author = checked_line("author", proposal.author)};
  const auto finish_at_once = [&](const judge::Judgement& judgement) {
    return ledger_.add_finished_attempt(attempt, ruling_on({campaign_id, {}, campaign.champion}, judgement),
                                        evidence_of(judgement));
  };
  if (proposal.kind == Proposal::Kind::finding) {
    if (!proposal.patch.empty()) throw BadInput("a finding has no patch");
    return finish_at_once({.verdict = Verdict::finding,
                           .reason = "it records knowledge, and changes no code",
                           .machine = judge::host_name()});
  }

  std::string base = campaign.champion;
  if (proposal.parent) {
    const ledger::Attempt parent = ledger_.attempt(*proposal.parent);
    if (parent.campaign != campaign_id) throw BadInput("attempt {} belongs to another campaign", parent.id);
    if (parent.commit.empty()) throw BadInput("attempt {} has no code to build on", parent.id);
    // A winner lives on as it was merged.
    base = parent.verdict == "promoted" ? ledger_.ruling(parent.ruling.value_or(0)).commit : parent.commit;
  }
  repo::Repository& git = repository(campaign_id);
  const std::string message(trim(attempt.title + "\n\n" + attempt.hypothesis));
  try {
    attempt.commit = proposal.edits.empty() ? judge::commit_patch(git, base, proposal.patch, message)
                                            : git.commit(base, proposal.edits, message);
  } catch (const repo::BadPatch& bad) {
    judge::Judgement refusal = judge::refusal_of(bad);
    refusal.logs.push_back(
        {"the patch", printable(std::string_view(proposal.patch).substr(0, kKeptPatchBytes))});
    return finish_at_once(refusal);
  }
  const Id id = ledger_.add_attempt(attempt);
  git.set_reference(attempt_ref(id), attempt.commit);
  return id;
}

judge::Job Lab::job(Id campaign_id, judge::Purpose purpose) {
  const ledger::Campaign campaign = ledger_.campaign(campaign_id);
  judge::Job job{kit(campaign_id),  repository(campaign_id).path(),
                 campaign.baseline, campaign.champion,
                 campaign.champion, purpose};
  if (purpose == judge::Purpose::attempt) job.best = ledger_.best_champions(campaign_id);
  return job;
}

ledger::Ruling Lab::ruling_on(const Case& subject, const judge::Judgement& judgement) {
  return {.campaign = subject.campaign,
          .attempt = subject.attempt,
          .champion = subject.champion,
          .commit = subject.commit,
          .tree = subject.commit.empty() ? "" : repository(subject.campaign).tree_id(subject.commit),
          .artifacts = judgement.artifacts,
          .verdict = std::string(judge::to_string(judgement.verdict)),
          .reason = judgement.reason,
          .machine = judgement.machine,
          .held_out = judgement.looked_at_held_out};
}

void Lab::note(const Case& subject, const judge::Judgement& judgement) {
  ledger_.note(ruling_on(subject, judgement), evidence_of(judgement));
}

void Lab::settle(const Case& subject, const judge::Judgement& judgement) {
  const ledger::Ruling ruling = ruling_on(subject, judgement);
  if (judgement.verdict != Verdict::promoted) {
    ledger_.settle(ruling, evidence_of(judgement));
    return;
  }
  ledger_.promote(ruling, evidence_of(judgement),
                  best_after(kit(subject.campaign).manifest(), ledger_.best_champions(subject.campaign),
                             subject.champion, judgement));
  repository(subject.campaign).set_reference(kChampionRef, subject.commit);
}

}  // namespace thermite::campaign
