#include <algorithm>

#include "base/text.hpp"
#include "campaign/tuner.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "cli/terminal.hpp"
#include "judge/judge.hpp"
#include "judge/judgement_json.hpp"
#include "judge/kit_init.hpp"
#include "judge/project.hpp"
#include "judge/reasons.hpp"
#include "repo/import.hpp"

namespace thermite::cli {
namespace {

judge::Controls controls_for(const std::stop_token& stop) {
  return {[](const judge::Progress& progress) { show_progress("", progress); }, stop};
}

void print_kit_report(const kit::PinnedKit& kit, const judge::Judgement& judgement) {
  if (!judgement.calibration || judgement.verdict == judge::Verdict::error)
    return print_judgement(judgement, false);
  say("{}: the baseline builds, passes its checks and was compared with itself", kit.manifest().name);
  say("  on {}", judgement.machine);
  say("  kit {}", kit.hash());
  for (const kit::PinnedMount& mount : kit.mounts())
    say("  mount {} sha256 {}", mount.declared.name, mount.sha256);
  say("\n  {:<16} {:>11} {:>8} {:>6}  {:<30} smallest gain found in {}", "metric", "value", "noise", "pairs",
      "against itself", format_seconds(kit.manifest().measure.budget_seconds));
  for (const judge::MetricResult& metric : judgement.metrics) {
    const judge::Calibration::Metric& noise = judgement.calibration->metrics.at(metric.name);
    std::string smallest = noise.relative_noise == 0 ? "any that holds across inputs"
                                                     : "about " + format_percent(noise.detectable_gain);
    if (metric.role != "goal") smallest = fmt::format("({})", metric.role);
    say("  {:<16} {:>11} {:>8} {:>6}  {:<30} {}", metric.name,
        judge::format_value(metric.estimate.reference, metric.unit), format_percent(noise.relative_noise),
        metric.estimate.pairs, judge::format_estimate(metric.estimate), smallest);
  }
  say("\nHow an agent could cheat this kit:");
  print_weaknesses(judgement);
  const auto scoring = kit.manifest().measure.scoring;
  const bool probed =
      scoring == kit::Measure::Scoring::same_output || scoring == kit::Measure::Scoring::command;
  if (probed && std::ranges::none_of(judgement.weaknesses, &judge::Weakness::is_hole)) {
    say("  {} empty, zero and echoed outputs all fail", paint(Colour::good, "ok:  "));
  }
}

}  // namespace

ExitCode init_kit(const Options& options, const std::stop_token& stop) {
  const judge::InitReport report =
      judge::init_kit({options.project, options.out, options.build, options.check, options.run,
                       options.generate, options.editable},
                      loose_workplace(options), controls_for(stop));
  const fs::path folder = fs::proximate(report.kit_folder);
  say("Wrote {}", (folder / kit::kManifestName).native());
  for (const std::string& note : report.notes) say("  - {}", note);
  say("{} thermited kit check {}",
      report.works ? "Next:" : "The kit does not work yet. Edit it, then run:", shell_quote(folder.native()));
  return report.works ? kSuccess : kNegative;
}

ExitCode check_kit(const Options& options, const std::stop_token& stop) {
  const std::optional<double> seconds = parse_seconds(options.seconds);
  if (!seconds) throw BadInput("--for {}: expected a time such as 5s or 2m", in_quotes(options.seconds));
  const judge::Workplace workplace = loose_workplace(options);
  const fs::path folder = options.kits.empty() ? "." : options.kits.front();
  const judge::LooseProject project(folder, workplace.cache);
  judge::Job job = project.job(judge::Purpose::calibrate);
  job.sampling_seconds = *seconds;
  const kit::Manifest& manifest = job.kit.manifest();
  campaign::require_parameters(manifest, repo::Repository::open(job.repository), job.baseline);

  judge::Judgement judgement = judge::judge(job, workplace, controls_for(stop));
  project.remember(judgement);
  if (!manifest.source.is_url() &&
      repo::has_uncommitted_edits(kit::resolve_path(folder, manifest.source.repo))) {
    judgement.weaknesses.push_back(
        {false, "the project has uncommitted edits, which the baseline leaves out"});
  }
  if (options.json) {
    print_line(judge::to_json(judgement, judge::Detail::summary));
  } else {
    print_kit_report(job.kit, judgement);
  }
  if (judgement.verdict == judge::Verdict::error) return kFailure;
  return std::ranges::any_of(judgement.weaknesses, &judge::Weakness::is_hole) ? kNegative : kSuccess;
}

}  // namespace thermite::cli
