#include <algorithm>

#include "base/text.hpp"
#include "campaign/dispatcher.hpp"
#include "campaign/tuner.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "cli/terminal.hpp"
#include "judge/judge.hpp"
#include "rig/local_rig.hpp"

namespace thermite::cli {
namespace {

using campaign::Id;
using campaign::Lab;
using campaign::Notice;

constexpr std::size_t kVerdictWidth = 14;
constexpr std::size_t kMostPatchLines = 200;

std::vector<std::string> example_patches(const fs::path& kit_folder) {
  std::vector<std::string> paths;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(kit_folder / "examples", missing)) {
    if (entry.path().extension() == ".patch") paths.push_back(entry.path());
  }
  if (paths.empty()) throw BadInput("{} has no examples/*.patch", kit_folder.native());
  std::ranges::sort(paths);
  return paths;
}

class CampaignRun {
 public:
  CampaignRun(const Options& options, std::stop_token stop)
      : options_(options),
        stop_(std::move(stop)),
        lab_(options.data),
        rig_(lab_.workplace(chosen_cpus(options.cpus))),
        scheduler_(lab_, [this](const Notice& notice) { print_notice(notice); }) {}

  ExitCode run() {
    for (const std::string& kit : options_.kits) enter(kit);
    if (options_.kits.empty()) {
      for (const ledger::Campaign& campaign : lab_.ledger().campaigns(0, -1, false))
        add(campaign.id, "resumes");
    }
    if (!options_.patches.empty() && campaigns_.size() != 1)
      throw BadInput("--patch needs exactly one campaign; name its kit with --kit");
    for (const std::string& path : options_.patches) {
      campaign::Proposal proposal = read_proposal(path);
      proposal.parent = options_.attempt;
      if (options_.clean_up) proposal.kind = campaign::Proposal::Kind::clean_up;
      submit(campaigns_.front(), std::move(proposal));
    }
    campaign::run_until_idle(
        scheduler_, {&rig_},
        [&](const campaign::Case& subject, const judge::Progress& progress) {
          show_progress(fmt::format("{} {} ", names_.at(subject.campaign),
                                    subject.attempt ? fmt::format("#{}", *subject.attempt) : "champion"),
                        progress);
        },
        stop_);
    if (stop_.stop_requested()) throw Cancelled();

    bool all_well = true;
    for (const Id campaign : campaigns_)
      all_well = print_outcome(lab_.ledger().campaign(campaign)) && all_well;
    say("\nEvery attempt is kept: thermited history --data {}", shell_quote(options_.data));
    return all_well ? kSuccess : kFailure;
  }

 private:
  void enter(const fs::path& kit_folder) {
    const std::vector<std::string> examples =
        options_.examples ? example_patches(kit_folder) : std::vector<std::string>();
    const std::optional<Id> earlier = options_.fresh ? std::nullopt : lab_.find_campaign(kit_folder);
    const Id campaign = earlier ? *earlier : lab_.create_campaign(kit_folder);
    add(campaign, earlier ? "resumes" : "starts");
    if (earlier) return;
    for (const std::string& path : examples) {
      campaign::Proposal proposal = read_proposal(path);
      proposal.author = "example";
      submit(campaign, std::move(proposal));
    }
  }

  void add(Id id, std::string_view verb) {
    if (std::ranges::count(campaigns_, id) > 0) return;
    const ledger::Campaign campaign = lab_.ledger().campaign(id);
    say("Campaign {} ({}) {}: {}", id, campaign.name, verb, campaign.goal);
    if (campaign.state != "running")
      say("  it is {}, so nothing is judged; `thermited serve` can resume it", campaign.state);
    if (options_.tune > 0) {
      if (lab_.kit(id).manifest().parameters.empty()) say("  its kit has no [[parameter]] to tune");
      campaign::require_parameters(lab_.kit(id).manifest(), lab_.repository(id), campaign.baseline);
    }
    campaigns_.push_back(id);
    names_[id] = campaign.name;
    scheduler_.add_campaign(id,
                            options_.tune > 0 ? std::make_unique<campaign::Tuner>(options_.tune) : nullptr);
  }

  void submit(Id campaign, campaign::Proposal proposal) {
    const ledger::Attempt attempt = lab_.ledger().attempt(lab_.submit(campaign, std::move(proposal)));
    if (attempt.ruling)
      print_attempt(attempt, verdict_label(judge::parse_verdict(attempt.verdict), kVerdictWidth),
                    attempt.reason);
  }

  void print_attempt(const ledger::Attempt& attempt, const std::string& label, const std::string& reason) {
    say("{:>5.1f}s  {} {} #{}: {}\n{:{}}{}", clock_.seconds(), label, names_.at(attempt.campaign), attempt.id,
        attempt.title, "", kVerdictWidth + 9, paint(Colour::faint, reason));
  }

  void print_notice(const Notice& notice) {
    const judge::Judgement& judgement = notice.judgement;
    const std::string& name = names_.at(notice.subject.campaign);
    if (notice.subject.attempt) {
      const char* again = notice.kind == Notice::Kind::rejudging ? "judging again" : "will retry";
      if (notice.kind == Notice::Kind::held) again = "held";
      print_attempt(lab_.ledger().attempt(*notice.subject.attempt),
                    notice.kind == Notice::Kind::decided
                        ? verdict_label(judgement.verdict, kVerdictWidth)
                        : paint(Colour::doubtful, fmt::format("{:<{}}", again, kVerdictWidth)),
                    judgement.reason);
    } else if (notice.kind != Notice::Kind::calibrated || !judgement.calibration) {
      say("{:>5.1f}s  {} {}: {}", clock_.seconds(),
          paint(Colour::bad,
                fmt::format("{:<{}}", notice.kind == Notice::Kind::benched ? "will retry" : "blocked",
                            kVerdictWidth)),
          name, judgement.reason);
    } else if (judgement.metrics.empty() || !judgement.goals.empty()) {
      say("{:>5.1f}s  {:<{}} {}: {}", clock_.seconds(), "checked", kVerdictWidth, name, judgement.reason);
      print_weaknesses(judgement);
    } else {
      const auto goal = std::ranges::find(judgement.metrics, "goal", &judge::MetricResult::role);
      const judge::Calibration::Metric& noise = judgement.calibration->metrics.at(goal->name);
      say("{:>5.1f}s  {:<{}} {}: {} has noise of {}, so a gain of {} can be found", clock_.seconds(),
          "calibrated", kVerdictWidth, name, goal->name, format_percent(noise.relative_noise),
          format_percent(noise.detectable_gain));
      print_weaknesses(judgement);
    }
  }

  bool print_outcome(const ledger::Campaign& campaign) {
    if (!campaign.blocked_by.empty()) {
      say("\n{} is blocked: {}\nIts attempts stay queued. Mend the machine and run again, or mend the kit or "
          "project and add --new.",
          campaign.name, campaign.blocked_by);
      return false;
    }
    if (const std::int64_t held = lab_.ledger().tallies(campaign.id)["held"]; held > 0) {
      say("\n{} has {} held. To decide, start `thermited serve --data {}`, and use the dashboard or "
          "`thermited "
          "attempt approve`.",
          campaign.name, count_of(held, "win"), shell_quote(options_.data));
    }
    if (campaign.champion == campaign.baseline) {
      say("\n{}: the baseline is still the champion.", campaign.name);
      return true;
    }
    const std::string patch = lab_.repository(campaign.id).diff(campaign.baseline, campaign.champion);
    const fs::path file = fs::path(options_.data) / fmt::format("champion-{}.patch", campaign.id);
    replace_file(file, patch);
    say("\n{}: the champion's patch, saved as {}", campaign.name, file.native());
    if (split_lines(patch).size() <= kMostPatchLines) say("\n{}", printable(patch));

    // Measured afresh, since multiplying the wins would multiply their errors.
    judge::Job job = lab_.job(campaign.id, judge::Purpose::compare);
    job.champion = job.baseline;
    job.sampling_seconds = 3;
    const judge::Judgement total = judge::judge(
        job, rig_.workplace(),
        {[&](const auto& progress) { show_progress(campaign.name + " against its baseline: ", progress); },
         stop_});
    lab_.note({campaign.id, {}, job.baseline, campaign.champion, campaign.epoch}, total);
    say("{}: the champion's gain over the baseline", campaign.name);
    total.verdict == judge::Verdict::error ? print_judgement(total, false) : print_figures(total);
    return total.verdict != judge::Verdict::error;
  }

  const Options& options_;
  std::stop_token stop_;
  Stopwatch clock_;
  Lab lab_;
  rig::LocalRig rig_;
  campaign::Scheduler scheduler_;
  std::vector<Id> campaigns_;
  std::map<Id, std::string> names_;
};

}  // namespace

ExitCode run_campaigns(const Options& options, const std::stop_token& stop) {
  if (options.arguments.at("goal")) return research(options, stop);
  if (options.data.empty())
    throw BadInput("give --goal and --model to start agents, or --data to judge what is queued there");
  if (options.kits.empty() && !fs::exists(fs::path(options.data) / campaign::kLedgerFile)) {
    throw BadInput("{} has no campaign to resume; start one with --kit", options.data);
  }
  for (const std::string& path : options.patches) {
    if (path != "-" && (!fs::exists(path) || fs::is_directory(path)))
      throw BadInput("the patch {} is not a file", path);
  }
  return CampaignRun(options, stop).run();
}

}  // namespace thermite::cli
