#pragma once

// What the judge hands back: a verdict, its reason and the evidence.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/verdict.hpp"
#include "judge/profile/profile.hpp"
#include "kit/manifest.hpp"
#include "stats/figures.hpp"

namespace thermite::judge {

// How a verdict was reached.
THERMITE_ENUM(Method, sequential_test, calibrated_noise, exact_cases, repeated_cases, goal_list, quote);

// As verdicts store and show it. Empty if nothing was compared.
inline std::string words_for(std::optional<Method> method) { return replace_all(name_of(method), "_", " "); }

// A failure that names the logs which show it, for `cause_logs`.
class LoggedFailure : public Error {
 public:
  using Error::Error;

  std::vector<std::string> logs;
};

template <typename Failure>
Failure with_logs(std::vector<std::string> names, Failure failure) {
  failure.logs = std::move(names);
  return failure;
}

// Thrown when the code under judgement is at fault. Any other exception ends in the verdict `error`.
class Rejection : public LoggedFailure {
 public:
  template <typename... Args>
  Rejection(Verdict verdict, fmt::format_string<Args...> format, Args&&... args)
      : LoggedFailure(format, std::forward<Args>(args)...), verdict_(verdict) {}

  Verdict verdict() const { return verdict_; }

 private:
  Verdict verdict_;
};

// The baseline or a champion does not build, or fails a check.
class BrokenReference : public LoggedFailure {
 public:
  using LoggedFailure::LoggedFailure;
};

THERMITE_ENUM(Against, champion, baseline, best, minimum, maximum);

struct MetricResult {
  std::string name;
  std::string unit;
  kit::MetricRole role = kit::MetricRole::goal;
  Against against = Against::champion;
  bool self_reported = false;
  stats::Estimate estimate;
};

// The kit's metrics on one of its cases.
struct InputResult {
  std::string name;         // Its path within the kit.
  bool is_private = false;  // Agents cannot read it.
  std::vector<MetricResult> metrics;
};

// One side's figures on one input.
struct Sample {
  std::string stage;  // "pilot", "screening", "confirmation", "as built", "calibration" or "comparison"
  std::size_t block = 0;
  std::size_t input = 0;  // Samples with the same number form a pair. They are listed in the order they ran.
  std::string side;
  std::vector<double> values;             // In the order of `sample_columns`.
  std::optional<std::size_t> case_index;  // Among its stage's cases. Format 1 did not store it.
};

inline constexpr const char* kReviewLead = "; it needs the owner's review, because ";

struct Log {
  std::string name;
  std::string text;
  bool is_private = false;  // May speak of held-out cases.
};

struct MonitorTrace {
  struct Reading {
    double seconds = 0;
    double value = 0;
    std::string phase;
  };
  std::string name;
  std::vector<Reading> readings;
};

// What comparing a build with itself showed on one machine.
struct Calibration {
  struct Metric {
    stats::Noise noise;
    double relative_noise = 0;   // As a fraction of the metric.
    double detectable_gain = 0;  // Likewise, within the kit's budget.
  };
  std::string tree;        // Of the build. Another champion may have other noise.
  double run_seconds = 0;  // Its typical run.
  double block_seconds = 0;
  std::size_t block_pairs = 1;
  bool varies_layout = false;
  std::map<std::string, Metric> metrics;
};

// A way in which an agent could fool this kit, or a flaw that costs time.
struct Weakness {
  bool is_hole = false;  // Shown to let a wrong answer through.
  std::string text;
};

// A goal is blocked if it passes, and one that it needs is not met.
THERMITE_ENUM(GoalState, met, unmet, flaky, blocked);

struct GoalResult {
  std::string name;
  GoalState champion = GoalState::unmet;
  GoalState candidate = GoalState::unmet;
  std::string detail;  // Of the candidate's failure. Empty for a held-out goal.
};

// How much of the editable code runs.
struct Reach {
  struct Share {
    std::optional<double> of_lines;   // The executable ones. Nothing if it is unknown.
    std::vector<std::string> missed;  // Files in which none ran.
  };
  Share inputs;
  Share checks;
  std::string note;  // Why it is unknown.
};

struct SampleInput {
  std::string case_path;  // Within the kit. Empty without cases.
  std::size_t bytes = 0;
  std::string base64;  // Of its start, if it is large.
};

// Of a whole job, on its CPUs and GPUs.
struct Energy {
  double joules = 0;
  double estimated_joules = 0;  // Of those: what no meter counted.
  std::string source;           // The meters, such as "nvml+estimate".
};

struct Judgement {
  Verdict verdict = Verdict::error;
  std::string reason;
  double seconds = 0;
  double measuring_seconds = 0;
  // Spent in the kit's and the project's commands. The rest is our overhead.
  double building_seconds = 0;  // Builds and checks.
  double running_seconds = 0;   // While measuring.
  std::string machine;
  std::optional<Method> method;
  std::string review;                             // Why a win needs, or needed, the owner's review.
  std::optional<double> false_win_rate;           // The bound that the method gives.
  std::optional<double> deciding_budget_seconds;  // With `inconclusive`, unless no budget would decide.
  std::size_t layouts = 0;                        // Of the code, that each side ran in.
  std::string layout_note;                        // Why they were not varied.
  std::string artifacts;                          // Their hash.
  bool looked_at_held_out = false;
  bool is_project_broken = false;  // With `error`: by its own build or checks, and not by the machine.

  // With `error`: another program or throttling kept it from measuring.
  bool is_device_disturbed = false;
  std::size_t voided_blocks = 0;  // Samples that were thrown away for such a cause.
  std::string device;
  std::string isolation;
  Energy energy;
  double electricity_dollars = 0;
  double rent_dollars = 0;

  std::vector<MetricResult> metrics;     // Against the champion, from the last stage that ran.
  std::vector<MetricResult> references;  // Against the baseline, earlier champions and bounds.
  std::vector<MetricResult> screening;   // Set once there is a confirmation.
  std::vector<MetricResult> as_built;    // In the one layout that the project builds, if others were drawn.
  std::vector<InputResult> inputs;       // From `weigh`.
  std::vector<std::string> sample_columns;
  std::vector<Sample> samples;
  std::vector<Log> logs;
  std::vector<std::string> cause_logs;  // The names of those that show the failure which `reason` tells of.
  std::vector<MonitorTrace> monitors;
  std::optional<Calibration> calibration;  // Set when this job measured one.
  std::vector<Weakness> weaknesses;
  Reach reach;  // If a calibration asked for it.
  std::optional<Profile> profile;
  std::optional<SampleInput> sample_input;
  std::vector<GoalResult> goals;
  std::vector<std::string>
      rewritten;  // From a calibration: locked files that the project's own build changes.
};

// Makes a win wait for the owner. `cause` follows "because".
void require_review(Judgement& win, const std::string& cause);

// A step that printed nothing has no log.
void drop_absent_causes(Judgement& judgement);

// The same, without anything learnt from held-out cases but pass or fail.
Judgement for_agents(Judgement judgement);

}  // namespace thermite::judge
