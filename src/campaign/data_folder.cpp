#include "campaign/data_folder.hpp"

#include <algorithm>
#include <cmath>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/tree.hpp"
#include "campaign/claims.hpp"
#include "campaign/inspection.hpp"
#include "judge/held_out.hpp"
#include "judge/judgement_json.hpp"
#include "judge/project.hpp"
#include "repo/exchange.hpp"

namespace thermite::campaign {
namespace {

// A file in a new kit or repository, until the ledger names it. Only what has this mark is ever removed, so
// an older ledger that is put back costs no data.
constexpr const char* kUnrecordedMark = "unrecorded";
constexpr std::size_t kMostSamplesOfAStage = 20'000;

Fd lock_folder(const fs::path& folder) {
  make_private_folder(folder);
  // A program that a killed daemon was just starting holds the lock for a moment longer.
  constexpr double kPatienceSeconds = 1;
  Fd lock;
  for (const Stopwatch clock; !(lock = try_lock(folder / kLockFile, LockKind::exclusive));
       sleep_for(0.01, {})) {
    if (clock.seconds() > kPatienceSeconds) throw BadInput("another Thermite is using {}", folder.native());
  }
  require_ledger_beside_data(folder);
  return lock;
}

std::string attempt_ref(Id attempt) { return fmt::format("refs/attempts/{}", attempt); }

// Keeps the first pairs of each stage. The verdict and its figures rest on all.
void limit_samples(std::vector<judge::Sample>& samples) {
  std::map<std::string, std::size_t> counts;
  std::vector<judge::Sample> kept;
  for (judge::Sample& sample : samples) {
    const bool ends_a_pair =
        !kept.empty() && kept.back().stage == sample.stage && kept.back().input == sample.input;
    if (++counts[sample.stage] <= kMostSamplesOfAStage || ends_a_pair) kept.push_back(std::move(sample));
  }
  samples = std::move(kept);
}

ledger::Evidence evidence_of(Judgement judgement) {
  limit_samples(judgement.samples);
  ledger::Evidence evidence{.json = judge::to_json(judgement, judge::Detail::samples),
                            .summary = judge::to_json(judgement, judge::Detail::summary)};
  for (const judge::Log& log : judgement.logs) evidence.logs.push_back({log.name, log.text, log.is_private});
  return evidence;
}

std::optional<double> public_gain(const Judgement& judgement) {
  std::optional<double> best;
  for (const judge::MetricResult& metric :
       judgement.looked_at_held_out ? judgement.screening : judgement.metrics) {
    if (metric.role == kit::MetricRole::goal && std::isfinite(metric.estimate.gain))
      best = std::max(best, std::optional(metric.estimate.gain));
  }
  return best;
}

// Which earlier champions stay the mark to beat, once this winner is champion.
ledger::BestChampions best_after(const kit::Manifest& kit, ledger::BestChampions best,
                                 const std::string& champion, const Judgement& win) {
  for (const kit::Metric& metric : kit.metrics) {
    const bool has_earlier_best = best.contains(metric.name);
    const std::vector<judge::MetricResult>& results = has_earlier_best ? win.references : win.metrics;
    // The judge lists a metric's best champion before its baseline.
    const auto result = std::ranges::find_if(results, [&](const judge::MetricResult& one) {
      return one.name == metric.name && one.against != judge::Against::minimum &&
             one.against != judge::Against::maximum;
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

void copy_settings(Campaign& from, Campaign& to) {
  const ledger::Fields given = only(&ledger::Field::is_setting, from.fields());
  auto source = given.begin();
  for (const ledger::Field& field : only(&ledger::Field::is_setting, to.fields())) {
    std::visit(
        [&]<typename Member>(const Member& member) {
          if constexpr (std::is_pointer_v<Member>) {
            *member = *std::get<Member>(source->member);
          } else {
            member.set(std::get<Member>(source->member).value);
          }
        },
        field.member);
    ++source;
  }
}

}  // namespace

std::string describe_goal(const kit::Manifest& kit) {
  if (kit.traits().takes_claims) return kit.research.question;
  if (kit.traits().has_goal_list)
    return fmt::format("meet the {} of the kit's list", count_of(kit.goals.size(), "goal"));
  std::vector<std::string> goals;
  for (const kit::Metric& metric : kit.metrics) {
    if (metric.role == kit::Metric::Role::goal)
      goals.push_back((metric.lower_is_better ? "lower " : "raise ") + metric.name);
  }
  return join(goals, " or ");
}

ledger::MachineUse use_of(Id campaign, const std::string& machine, const Judgement& judgement) {
  return {.campaign = campaign,
          .machine = machine,
          .jobs = 1,
          .seconds = judgement.seconds,
          .joules = judgement.energy.joules,
          .estimated_joules = judgement.energy.estimated_joules,
          .electricity_dollars = judgement.electricity_dollars,
          .rent_dollars = judgement.rent_dollars};
}

void require_open(const Campaign& campaign) {
  if (!is_open(campaign))
    throw Conflict("campaign {} is {}, and takes no attempts until it is resumed", campaign.id,
                   campaign.state);
}

void require_ledger_beside_data(const fs::path& folder) {
  for (const char* part : {kRepositoriesFolder, kTranscriptsFolder, "keys"}) {
    if (!fs::is_directory(folder / part) || fs::is_empty(folder / part)) continue;
    const fs::path file = folder / kLedgerFile;
    // SQLite would delete the log of an empty file.
    if (fs::exists(file) && !fs::is_empty(file) &&
        ledger::Database(file, ledger::Database::Access::read).has_tables())
      return;
    throw Error(
        "{} is missing or empty, although {}/ beside it holds data; restore a backup, or use a new data "
        "folder",
        file.native(), part);
  }
}

DataFolder::DataFolder(const fs::path& folder, const Clock& clock)
    : folder_(fs::weakly_canonical(fs::absolute(folder))),
      lock_(lock_folder(folder_)),
      clock_(clock),
      ledger_(folder_ / kLedgerFile, ledger::Database::Access::write, clock) {
  ledger_.attempts.requeue_unfinished();
  name_stored_projects(*this);
  for (const Campaign& campaign : ledger_.campaigns.list()) publish(campaign.id);
  repositories_.clear();
  remove_debris();
}

void DataFolder::remove_debris() try {
  std::set<std::string> recorded;
  for (const Campaign& campaign : ledger_.campaigns.list())
    recorded.insert({campaign.kit, campaign.repository});
  for (const char* part : {kRepositoriesFolder, kKitsFolder}) {
    sweep_scratch_folders(folder_ / part);
    std::error_code ignored;
    for (const fs::directory_entry& each : fs::directory_iterator(folder_ / part, ignored)) {
      const fs::path& entry = each.path();
      if (recorded.contains(entry.filename()) || !fs::exists(entry / kUnrecordedMark, ignored)) continue;
      // In one step, so that a kill leaves no half of a kit under its hash.
      const ScratchFolder bin(folder_ / part);
      fs::rename(entry, bin.path() / "debris");
    }
  }
} catch (const std::exception& failure) {
  write_log(LogLevel::warning, "what an interrupted operation left stays until the next start: {}",
            failure.what());
}

void DataFolder::mend_references(const Campaign& campaign) {
  repo::Repository& git = repository(campaign.id);
  git.set_reference("refs/heads/baseline", campaign.baseline);
  git.set_reference(kChampionRef, campaign.champion);
  // No attempt is added while references are behind, so only the newest can lack its own.
  for (const Attempt& newest : ledger_.attempts.find({campaign.id}, {}, 1).items) {
    if (!newest.commit.empty()) git.set_reference(attempt_ref(newest.id), newest.commit);
  }
}

void DataFolder::publish(Id id) try {
  const Campaign campaign = ledger_.campaign(id);
  fs::remove(folder_ / kKitsFolder / campaign.kit / kUnrecordedMark);
  fs::remove(folder_ / kRepositoriesFolder / campaign.repository / kUnrecordedMark);
  mend_references(campaign);
  behind_.erase(id);
} catch (const std::exception& failure) {
  if (behind_.insert(id).second)
    write_log(LogLevel::warning, "the branches of campaign {} are behind its ledger: {}", id, failure.what());
}

void DataFolder::require_usable(Id campaign) {
  kit(campaign);
  if (behind_.contains(campaign)) mend_references(ledger_.campaign(campaign));
}

void DataFolder::catch_up() {
  constexpr std::size_t kMostOpenRepositories = 32;
  if (repositories_.size() > kMostOpenRepositories) repositories_.clear();
  for (const Id campaign : std::set(behind_)) publish(campaign);
}

judge::Workplace DataFolder::workplace(sandbox::CpuSet cpus) const {
  return {folder_ / "cache", std::move(cpus), {folder_}};
}

const kit::PinnedKit& DataFolder::kit(Id campaign) {
  const std::string hash = ledger_.campaign(campaign).kit;
  if (kits_.contains(hash)) return kits_.at(hash);
  KitDamage& damage = damaged_kits_[hash];
  if (const std::int64_t start_ms = clock_.now_ms(); start_ms >= damage.until_ms) {
    try {
      return kits_.emplace(hash, kit::PinnedKit::open(folder_ / kKitsFolder, hash)).first->second;
    } catch (const std::exception& failure) {
      // Reading a large kit again and again would keep every other campaign waiting.
      constexpr std::int64_t kRestsPerRead = 20;
      damage = {failure.what(), start_ms + kRestsPerRead * (clock_.now_ms() - start_ms)};
    }
  }
  throw Error("the kit of campaign {} is damaged: {}", campaign, damage.cause);
}

repo::Repository& DataFolder::repository(Id campaign) {
  const std::string name = ledger_.campaign(campaign).repository;
  if (!repositories_.contains(name))
    repositories_.emplace(name, repo::Repository::open(folder_ / kRepositoriesFolder / name));
  return repositories_.at(name);
}

kit::PinnedKit DataFolder::pin_kit(const fs::path& kit_folder) const {
  const fs::path store = folder_ / kKitsFolder;
  fs::create_directories(store);
  const std::set<fs::path> before(fs::directory_iterator(store), {});
  kit::PinnedKit pinned = kit::PinnedKit::pin(kit_folder, store);
  if (!before.contains(store / pinned.hash())) write_file(store / pinned.hash() / kUnrecordedMark, "");
  flush_file_system(folder_);
  return pinned;
}

Campaign DataFolder::with_repository(Campaign campaign,
                                     const std::function<void(repo::Repository&, Campaign&)>& fill) const {
  // What a failure or a crash leaves in a scratch folder is swept up.
  const ScratchFolder draft(folder_ / kRepositoriesFolder);
  repo::Repository git = repo::Repository::create(draft.path() / "new.git");
  fill(git, campaign);
  write_file(git.path() / kUnrecordedMark, "");
  git.make_durable();  // One flush for the import, rather than one for each file.
  campaign.repository = random_hex(6) + ".git";
  fs::rename(git.path(), folder_ / kRepositoriesFolder / campaign.repository);
  flush_file_system(folder_);
  return campaign;
}

Campaign DataFolder::prepare_campaign(const fs::path& kit_folder, const std::string& name,
                                      const std::string& goal) const {
  const kit::PinnedKit pinned = pin_kit(kit_folder);
  return with_repository(
      {.name = checked_line("name", name.empty() ? pinned.manifest().name : name),
       .goal = checked_prose("goal", goal.empty() ? describe_goal(pinned.manifest()) : goal),
       .kit = pinned.hash(),
       .project = project_of(pinned)},
      [&](repo::Repository& git, Campaign& campaign) {
        campaign.baseline = judge::import_baseline(git, pinned, kit_folder, {folder_});
      });
}

Campaign DataFolder::prepare_fork(Campaign source, const std::string& commit) const {
  const repo::Repository from = repo::Repository::open(folder_ / kRepositoriesFolder / source.repository);
  Campaign fork{.kit = source.kit,
                .baseline = source.baseline,
                .start = commit,
                .forked_from = source.id,
                .repaired = source.repaired,
                .project = source.project};
  copy_settings(source, fork);
  return with_repository(std::move(fork),
                         [&](repo::Repository& git, Campaign&) { repo::copy_history(from, commit, git); });
}

Id DataFolder::add_campaign(const Campaign& prepared, const ledger::BestChampions& best,
                            const std::function<void(Id)>& fill) {
  Id id = 0;
  ledger_.atomically([&] {
    raise_kits_questions(*this, id = ledger_.campaigns.add(prepared, best));
    if (fill) fill(id);
  });
  publish(id);
  return id;
}

std::optional<Id> DataFolder::find_campaign(const fs::path& kit_folder) {
  const kit::PinnedKit pinned = pin_kit(kit_folder);
  std::vector<Campaign> newest_first = ledger_.campaigns.list();
  std::ranges::reverse(newest_first);
  if (const auto same = std::ranges::find(newest_first, pinned.hash(), &Campaign::kit);
      same != newest_first.end())
    return same->id;
  for (const Campaign& campaign : newest_first) {
    // Without reading the other kit, which may be damaged.
    std::error_code no_link;
    if (fs::read_symlink(folder_ / kKitsFolder / campaign.kit / "origin", no_link) != pinned.origin())
      continue;
    throw BadInput("the kit has changed since campaign {} started ({}); undo that to resume it, or add --new",
                   campaign.id, one_line(join(pinned.differences(kit(campaign.id)), ", ")));
  }
  return std::nullopt;
}

Id DataFolder::enqueue(const Attempt& attempt, const ledger::SubmissionKey& key) {
  if (behind_.contains(attempt.campaign)) mend_references(ledger_.campaign(attempt.campaign));
  const Id id = ledger_.attempts.add(attempt, key);
  publish(attempt.campaign);
  return id;
}

Id DataFolder::submit(Id campaign, Proposal proposal) {
  return submit(
      draft_attempt(ledger_, repository(campaign), ledger_.campaign(campaign), std::move(proposal)));
}

Id DataFolder::submit(Draft draft) {
  const Campaign campaign = ledger_.campaign(draft.attempt.campaign);
  require_open(campaign);
  if (draft.verdict) return record(draft.attempt, *draft.verdict, draft.key);
  if (needs_repair(ledger_, campaign)) draft.attempt.kind = AttemptKind::repair;
  return enqueue(draft.attempt, draft.key);
}

Id DataFolder::record(const Attempt& attempt, const Judgement& verdict, const ledger::SubmissionKey& key) {
  const Campaign campaign = ledger_.campaign(attempt.campaign);
  if (behind_.contains(campaign.id)) mend_references(campaign);
  return ledger_.attempts.add_finished(
      attempt, ruling_on({campaign.id, {}, campaign.champion, "", campaign.epoch}, verdict),
      evidence_of(verdict), key);
}

judge::Job DataFolder::job(Id campaign_id, judge::Purpose purpose) {
  const Campaign campaign = ledger_.campaign(campaign_id);
  judge::Job job{kit(campaign_id),
                 repository(campaign_id).path(),
                 campaign.repaired.empty() ? campaign.baseline : campaign.repaired,
                 campaign.champion,
                 campaign.champion,
                 purpose};
  for (const ledger::Model& model : ledger_.agents.models()) {
    if (model.key == ledger::KeySource::file || model.key == ledger::KeySource::login)
      job.hidden.emplace_back(model.key_place);
  }
  if (purpose != judge::Purpose::attempt) return job;
  job.held_out_looks = ledger_.campaigns.held_out_looks(campaign_id);
  job.best = ledger_.champions.best(campaign_id);
  // A new kit may have dropped a metric.
  std::erase_if(job.best, [&](const auto& best) {
    return std::ranges::count(job.kit.manifest().metrics, best.first, &kit::Metric::name) == 0;
  });
  return job;
}

Ruling DataFolder::ruling_on(const Case& subject, const Judgement& judgement) {
  return {.campaign = subject.campaign,
          .attempt = subject.attempt,
          .champion = subject.champion,
          .commit = subject.commit,
          .tree = subject.commit.empty() ? "" : repository(subject.campaign).tree_id(subject.commit),
          .artifacts = judgement.artifacts,
          .verdict = judgement.verdict,
          .reason = judgement.reason,
          .machine = subject.machine.empty() ? judgement.machine : subject.machine,
          .held_out = judgement.looked_at_held_out,
          .epoch = subject.epoch,
          .gain = public_gain(judgement),
          .seconds = judgement.seconds};
}

void DataFolder::count_use(const Case& subject, const Judgement& judgement) {
  if (!judgement.device.empty())
    ledger_.machines.add_use(use_of(subject.campaign, subject.machine, judgement));
}

void DataFolder::warn_of_last_look(const Ruling& ruling) {
  if (!ruling.held_out) return;
  if (judge::held_out_looks_left(kit(ruling.campaign).manifest(),
                                 ledger_.campaigns.held_out_looks(ruling.campaign)) == 1)
    ledger_.record(ledger::kHeldOutWornOut, ruling.campaign, {}, {{"reason", judge::kWornOut}});
}

void DataFolder::note(const Case& subject, const Judgement& judgement) {
  const Ruling ruling = ruling_on(subject, judgement);
  ledger_.atomically([&] {
    warn_of_last_look(ruling);
    ledger_.rulings.note(ruling, evidence_of(judgement));
    count_use(subject, judgement);
  });
}

void DataFolder::hold(const Case& subject, const Judgement& judgement) {
  const Ruling ruling = ruling_on(subject, judgement);
  ledger_.atomically([&] {
    warn_of_last_look(ruling);
    ledger_.rulings.hold(ruling, evidence_of(judgement));
    count_use(subject, judgement);
  });
}

void DataFolder::settle(const Case& subject, const Judgement& judgement, bool was_held,
                        const std::function<void()>& with_promotion) {
  Ruling ruling = ruling_on(subject, judgement);
  if (was_held) {
    // Its look and its time are already counted.
    ruling.held_out = false;
    ruling.seconds = 0;
  }
  ledger_.atomically([&] {
    warn_of_last_look(ruling);
    if (!was_held) count_use(subject, judgement);
    if (judgement.verdict != Verdict::promoted) {
      ledger_.rulings.settle(ruling, evidence_of(judgement));
      return;
    }
    Campaign campaign = ledger_.campaign(subject.campaign);
    const bool is_repair = !campaign.champion_attempt &&
                           ledger_.attempt(*subject.attempt).kind == AttemptKind::repair &&
                           judgement.metrics.empty();
    ledger_.champions.promote(
        ruling, evidence_of(judgement),
        best_after(kit(subject.campaign).manifest(), ledger_.champions.best(subject.campaign),
                   subject.champion, judgement));
    with_promotion();
    if (!is_repair) return;
    campaign.repaired = subject.commit;
    ledger_.campaigns.change(campaign, "thermite");
    ledger_.campaigns.set_blocked(campaign.id, "");
  });
  if (judgement.verdict == Verdict::promoted) publish(subject.campaign);
}

}  // namespace thermite::campaign
