#include "judge/for_agents.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "judge/conclusion.hpp"
#include "judge/public_inputs.hpp"

namespace thermite::judge {
namespace {

constexpr std::size_t kShownLogBytes = 3000;
constexpr const char* kCandidatesRun = "the candidate's run";

std::string end_of(const Judgement& judgement, const std::string& name) {
  const auto log = std::ranges::find(judgement.logs, name, &Log::name);
  if (log == judgement.logs.end()) return {};
  const bool is_input = name.starts_with("the failing input");
  const std::size_t start = is_input ? 0 : log->text.size() - std::min(log->text.size(), kShownLogBytes);
  return fmt::format("\n{}{}:\n{}\n",
                     log->text.size() <= kShownLogBytes ? "All of "
                     : is_input                         ? "The start of "
                                                        : "The end of ",
                     name, printable(log->text.substr(start, kShownLogBytes)));
}

std::string describe_its_failure(const Judgement& judgement, bool hides_runs) {
  // Samples have their columns once the measured runs begin. A repair that fails in them has crashed.
  if (hides_runs && (!judgement.sample_columns.empty() || judgement.verdict == Verdict::crashed))
    return "It builds and passes its checks, but fails in a measured run. The kit's inputs may be private, "
           "so no more is shown.\n";
  std::string text = fmt::format("It fails: {}\n", judgement.reason);
  for (const std::string& name : judgement.cause_logs) text += end_of(judgement, name);
  if (judgement.cause_logs.empty() && !judgement.logs.empty())
    text += end_of(judgement, judgement.logs.back().name);
  return text;
}

}  // namespace

std::string describe_for_agents(const Job& job, const Judgement& judgement) {
  const Judgement shown = for_agents(judgement);
  // A kit that is being drafted is its agent's own work.
  const bool hides_runs = job.purpose != Purpose::calibrate && !is_public(job) && may_run_on_secrets(job.kit);
  if (!has_worked(shown)) return describe_its_failure(shown, hides_runs);
  std::string text = "It builds, passes its checks and gives right outputs.\n";
  for (const MetricResult& metric : shown.metrics) {
    text +=
        fmt::format("{}: from {} to {}, a gain of {}\n", metric.name,
                    format_value(metric.estimate.reference, metric.unit),
                    format_value(metric.estimate.candidate, metric.unit), format_estimate(metric.estimate));
  }
  for (const GoalResult& goal : shown.goals)
    text += fmt::format("The goal '{}' is {}, and was {}. {}\n", goal.name, goal.candidate, goal.champion,
                        goal.detail);
  for (const Weakness& weakness : shown.weaknesses)
    text += fmt::format("{}: {}\n", weakness.is_hole ? "HOLE" : "Note", weakness.text);
  if (job.purpose != Purpose::preview) return text;
  const std::string build = end_of(shown, "the build");
  return text + (lowered(build).find("warning") == std::string::npos ? "" : build) +
         (hides_runs ? "" : end_of(shown, kCandidatesRun));
}

std::string describe_profile(const Profile& profile) {
  constexpr std::size_t kRows = 25;
  return std::string(trim(describe(profile, kRows))) + "\n";
}

std::string describe_sample_input(const SampleInput& input, const std::string& place) {
  constexpr std::size_t kShownInputBytes = 4000;
  const std::string bytes = from_base64(input.base64).value_or("");
  const std::string start = bytes.substr(0, kShownInputBytes);
  const bool is_text = start.find('\0') == std::string::npos;
  return fmt::format(
      "{} has {}, and is the program's standard input. {} is {}\n\n{}\n",
      input.case_path.empty() ? "This fresh input" : "The input of the case " + in_quotes(input.case_path),
      format_bytes(static_cast<double>(input.bytes)),
      bytes.size() < input.bytes ? "Its first " + format_bytes(static_cast<double>(bytes.size()))
                                 : "All of it",
      place,
      is_text ? (start.size() < input.bytes ? "It starts:\n" : "") + printable(start) : "It is not text.");
}

}  // namespace thermite::judge
