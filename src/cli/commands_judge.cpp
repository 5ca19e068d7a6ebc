#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "cli/terminal.hpp"
#include "judge/judge.hpp"
#include "judge/judgement_json.hpp"
#include "judge/project.hpp"
#include "sandbox/doctor.hpp"

namespace thermite::cli {
namespace {

judge::Judgement judge_loose_patch(const Options& options, const std::stop_token& stop) try {
  const judge::Workplace workplace = loose_workplace(options);
  std::string patch = read_patch(options.patches.front());
  judge::LooseProject project(options.kits.front(), workplace.cache);
  judge::Job job = project.propose(std::move(patch));
  job.clean_up = options.clean_up;
  judge::Judgement judgement =
      judge::judge(job, workplace, {[](const auto& progress) { show_progress("", progress); }, stop});
  project.remember(judgement);
  return judgement;
} catch (const repo::BadPatch& bad) {
  if (bad.kind() == repo::BadPatch::Kind::malformed) throw;
  return judge::refusal_of(bad);
}

void print_conditions(const judge::Judgement& judgement) {
  if (judgement.device.empty()) return;  // Nothing ran.
  const judge::Energy& energy = judgement.energy;
  std::string line =
      fmt::format("  on {}, isolated by {}; {:.{}f} J ({})", judgement.device, judgement.isolation,
                  energy.joules, energy.joules < 100 ? 1 : 0, energy.source);
  if (judgement.voided_blocks > 0)
    line +=
        fmt::format("; {} of samples voided by a disturbance", count_of(judgement.voided_blocks, "block"));
  print_line(paint(Colour::faint, line));
}

}  // namespace

ExitCode judge_patch(const Options& options, const std::stop_token& stop) {
  const Stopwatch clock;
  judge::Judgement judgement = judge_loose_patch(options, stop);
  judgement.seconds = clock.seconds();
  if (options.json) {
    print_line(judge::to_json(judgement, options.evidence ? judge::Detail::logs : judge::Detail::summary));
  } else {
    print_judgement(judgement, options.evidence);
    print_conditions(judgement);
  }
  if (judgement.verdict == judge::Verdict::error) return kFailure;
  return judgement.verdict == judge::Verdict::promoted ? kSuccess : kNegative;
}

ExitCode examine_machine(const Options&, const std::stop_token&) {
  using Level = sandbox::Diagnosis::Level;
  constexpr auto kLabels = std::to_array({"ok", "skipped", "warning", "FAILED"});
  constexpr std::array kColours{Colour::good, Colour::faint, Colour::doubtful, Colour::bad};
  const std::vector<sandbox::Diagnosis> found = sandbox::examine_machine();
  for (const sandbox::Diagnosis& diagnosis : found) {
    const auto level = static_cast<std::size_t>(diagnosis.level);
    say("{} {:<22} {}", paint(kColours.at(level), fmt::format("{:<8}", kLabels.at(level))), diagnosis.subject,
        diagnosis.detail);
  }
  const bool usable = std::ranges::count(found, Level::failure, &sandbox::Diagnosis::level) == 0;
  say("\nThis machine {} judge.", usable ? "can" : "cannot");
  return usable ? kSuccess : kNegative;
}

}  // namespace thermite::cli
