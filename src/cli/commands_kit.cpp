#include <algorithm>

#include "base/text.hpp"
#include "campaign/tuner.hpp"
#include "cli/commands.hpp"
#include "cli/example_kits.hpp"
#include "cli/report.hpp"
#include "cli/terminal.hpp"
#include "judge/judge.hpp"
#include "judge/judgement_json.hpp"
#include "judge/kit_init.hpp"
#include "judge/project.hpp"
#include "repo/import.hpp"

namespace thermite::cli {
namespace {

judge::Controls controls_for(const std::stop_token& stop) {
  return {[](const judge::Progress& progress) { show_progress("", progress); }, stop};
}

}  // namespace

ExitCode copy_example_kit(const Options& options, const std::stop_token&) {
  const ExampleKits examples;
  const std::string name = options.argument("name");
  if (name.empty()) {
    for (const std::string& each : examples.names()) say("{:<18} {}", each, examples.about(each));
    return kSuccess;
  }
  const std::string folder = options.out.empty() ? name : options.out;
  examples.copy(name, folder);
  say("Wrote {}\nNext: thermited kit check {}", printable(folder), shell_quote(folder));
  return kSuccess;
}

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
    judgement.weaknesses.emplace_back().text =
        "the project has uncommitted edits, which the baseline leaves out";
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
