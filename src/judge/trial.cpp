#include "judge/trial.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "judge/conclusion.hpp"
#include "stats/summary.hpp"

namespace thermite::judge {
namespace {

using Scoring = kit::Measure::Scoring;
using stats::Stage;

constexpr std::size_t kPilotPairs = 3;
constexpr double kFewestBlockPairs = 8;  // Enough for the middle half to be clear of stalls.
constexpr std::size_t kMostBlockPairs = 64;
constexpr double kReportSeconds = 0.25;

// Adds its lifetime to the measuring time, however the measuring ends.
class MeasuringTime {
 public:
  explicit MeasuringTime(Session& session) : evidence_(session.evidence()), clock_(session) {}
  MeasuringTime(const MeasuringTime&) = delete;
  MeasuringTime& operator=(const MeasuringTime&) = delete;
  ~MeasuringTime() { evidence_.measuring_seconds = before_ + clock_.seconds(); }

 private:
  Judgement& evidence_;
  double before_ = evidence_.measuring_seconds;
  CalmStopwatch clock_;
};

struct Pace {
  double block_seconds = 0;
  std::size_t block_pairs = 1;
};

// From a block that counts for nothing else. The candidate's own time is left out, so that it cannot
// buy itself fewer samples by stalling.
Pace find_pace(Session& session, Sampler& sampler) {
  const kit::Measure& measure = session.kit().measure;
  const Block block = sampler.take_block(measure.worker ? kPilotPairs : 1);
  const std::size_t pairs = block.rounds.size();
  double round_seconds = 0;
  for (const auto& round : block.rounds)
    round_seconds += round.at(kChampion).back() - round.at(kCandidate).back();
  const double startup_seconds = 2 * block.startup_seconds.at(kChampion);
  round_seconds = (round_seconds + block.seconds - block.startup_seconds.at(kChampion) -
                   block.startup_seconds.at(kCandidate)) /
                  static_cast<double>(pairs);
  if (!measure.worker) return {round_seconds, 1};
  // Restarts take up to a quarter of the time: more of them average out each process's bias sooner.
  const double wanted =
      std::clamp(3 * startup_seconds / round_seconds, kFewestBlockPairs, double{kMostBlockPairs});
  const double affordable = (measure.budget_seconds / (2 * stats::kFewestBettingUnits)) / round_seconds;
  const auto block_pairs = static_cast<std::size_t>(std::clamp(affordable, 1.0, wanted));
  return {startup_seconds + round_seconds * static_cast<double>(block_pairs), block_pairs};
}

std::size_t units_in_budget(const kit::Manifest& kit, double block_seconds) {
  return static_cast<std::size_t>(kit.measure.budget_seconds / block_seconds);
}

bool matches(const Calibration& calibration, const std::vector<double>& champion_seconds) {
  constexpr double kDrift = 0.1;
  const double reach = kDrift + 3 * calibration.metrics.at(kWallName).noise.deviation;
  return std::abs(std::log(stats::interquartile_mean(champion_seconds) / calibration.run_seconds)) <= reach;
}

std::vector<std::size_t> screening_sides(const kit::Manifest& kit, const Lineup& lineup) {
  // Within a tolerance, being near the champion does not make an output near the baseline's.
  if (kit.measure.tolerance && lineup.baseline != kChampion) return {kCandidate, kChampion, lineup.baseline};
  return {kCandidate, kChampion};
}

std::vector<std::size_t> confirmation_sides(const kit::Manifest& kit, const Lineup& lineup,
                                            const Questions& questions) {
  std::set<std::size_t> sides{kCandidate, kChampion};
  if (kit.measure.scoring == Scoring::same_output) sides.insert(lineup.baseline);
  for (const Subject& subject : questions.subjects) sides.insert(subject.side);
  return {sides.begin(), sides.end()};
}

class Trial {
 public:
  Trial(Session& session, const Prepared& prepared, const Lineup& lineup,
        std::optional<Calibration> calibration)
      : session_(session),
        prepared_(prepared),
        lineup_(lineup),
        kit_(session.kit()),
        sampler_(session, prepared, lineup.sides, lineup.baseline),
        questions_(make_questions(kit_, lineup.baseline, lineup.best)),
        calibration_(std::move(calibration)) {}

  // False if a win would rest on a calibration that the machine no longer matches.
  bool hold() {
    session_.report(Phase::measuring);
    const stats::Plan plan = make_plan();
    session_.evidence().method =
        plan.slow_units ? "calibrated noise" : (all_exact() ? "exact cases" : "sequential test");
    stats::SequentialTest test(questions_.asked, plan);
    const MeasuringTime measuring(session_);
    const CalmStopwatch clock(session_);
    sampler_.begin_stage("screening", screening_sides(kit_, lineup_), session_.job().kit.cases());
    stats::Decision decision;
    std::vector<double> champion_seconds;
    for (double next_report = 0; decision.outcome == stats::Outcome::undecided;) {
      const Stage stage = test.stage();
      const Block block = sampler_.take_block(pace_.block_pairs);
      for (std::size_t q = 0; q < questions_.asked.size(); ++q) {
        for (const std::vector<stats::Pair>& unit : questions_.units(q, block)) test.add(q, unit);
      }
      for (const auto& round : block.rounds) champion_seconds.push_back(round.at(kChampion).back());
      decision = test.decide(clock.seconds());
      if (test.stage() != stage) {
        begin_confirmation(test);
      } else if (clock.seconds() >= next_report) {
        report(test);
        next_report = clock.seconds() + kReportSeconds;
      }
    }
    const bool rests_on_stored_noise = plan.slow_units && !session_.evidence().calibration;
    if (decision.outcome == stats::Outcome::accepted && rests_on_stored_noise &&
        !matches(*calibration_, champion_seconds))
      return false;
    record_figures(test);
    conclude(test, decision, questions_, plan, session_.evidence());
    return true;
  }

 private:
  bool all_exact() const {
    return std::ranges::all_of(questions_.asked, [](const stats::Question& question) {
      return question.exact_cases || question.role == stats::Role::watch;
    });
  }

  stats::Plan make_plan() {
    const Job& job = session_.job();
    const std::size_t cases = std::max<std::size_t>(job.kit.cases().size(), 1);
    stats::Plan plan{.budget_seconds = kit_.measure.budget_seconds,
                     .min_pairs = kit_.measure.min_pairs,
                     .clean_up = job.clean_up || !kit_.goals.empty(),
                     .presumed_equal = lineup_.same_artifacts,
                     .screening_cases = cases,
                     .confirmation_cases = job.kit.held_out().empty() ? cases : job.kit.held_out().size()};
    if (all_exact()) {
      if (kit_.measure.worker) pace_.block_pairs = std::min(cases, kMostBlockPairs);
      return plan;
    }
    if (calibration_) {
      pace_ = {calibration_->block_seconds, calibration_->block_pairs};
    } else {
      const MeasuringTime measuring(session_);
      sampler_.begin_stage("pilot", {kCandidate, kChampion}, job.kit.cases());
      pace_ = find_pace(session_, sampler_);
    }
    const bool is_calibrated =
        calibration_ && calibration_->metrics.at(kWallName).noise.units >= stats::kSlowCalibrationUnits;
    if (slow_units() && !is_calibrated) {
      calibrate(session_, prepared_, lineup_);
      calibration_ = session_.evidence().calibration;
      pace_ = {calibration_->block_seconds, calibration_->block_pairs};
      session_.evidence().metrics.clear();
      session_.report(Phase::measuring);
    }
    // Asked again, since one slow pilot pair must not make a kit slow.
    plan.slow_units = slow_units();
    if (plan.slow_units) use_calibrated_noise();
    return plan;
  }

  std::optional<std::size_t> slow_units() const {
    const auto runs_per_two_rounds = static_cast<double>(
        screening_sides(kit_, lineup_).size() + confirmation_sides(kit_, lineup_, questions_).size());
    const std::size_t units = units_in_budget(kit_, pace_.block_seconds * runs_per_two_rounds / 4);
    return units >= 2 && units < stats::kFewestBettingUnits ? std::optional(units) : std::nullopt;
  }

  void use_calibrated_noise() {
    for (std::size_t q = 0; q < questions_.asked.size(); ++q) {
      const kit::Metric* metric = questions_.subjects[q].metric;
      // An A/A run cannot show how a score's change varies between inputs, only timing and seed noise.
      if (questions_.asked[q].scale == stats::Scale::ratio || (metric != nullptr && metric->seeded)) {
        questions_.asked[q].noise =
            calibration_->metrics.at(metric != nullptr ? metric->name : kWallName).noise;
      }
    }
  }

  void begin_confirmation(const stats::SequentialTest& test) {
    Judgement& evidence = session_.evidence();
    for (std::size_t m = 0; m < kit_.metrics.size(); ++m) {
      evidence.screening.push_back(questions_.result(m, test.comparison(Stage::screening, m)));
    }
    session_.report(Phase::confirming);
    const kit::PinnedKit& kit = session_.job().kit;
    evidence.looked_at_held_out = evidence.looked_at_held_out || !kit.held_out().empty();
    sampler_.begin_stage("confirmation", confirmation_sides(kit_, lineup_, questions_),
                         kit.held_out().empty() ? kit.cases() : kit.held_out());
  }

  void report(const stats::SequentialTest& test) {
    if (session_.evidence().looked_at_held_out && kit_.goals.empty())
      return session_.report(Phase::confirming, "on held-out cases");
    const std::size_t goal = std::ranges::find(questions_.asked, stats::Role::goal, &stats::Question::role) -
                             questions_.asked.begin();
    const stats::Comparison& so_far = test.comparison(test.stage(), goal);
    session_.report(test.stage() == Stage::screening ? Phase::measuring : Phase::confirming,
                    fmt::format("{} {} after {}", questions_.subjects[goal].metric->name,
                                format_gain(so_far.gain()), count_of(so_far.pairs(), "pair")));
  }

  void record_figures(const stats::SequentialTest& test) {
    Judgement& evidence = session_.evidence();
    for (std::size_t q = 0; q < questions_.asked.size(); ++q) {
      const stats::Comparison& comparison = test.comparison(test.stage(), q);
      if (comparison.pairs() == 0) continue;
      (q < kit_.metrics.size() ? evidence.metrics : evidence.references)
          .push_back(questions_.result(q, comparison));
    }
  }

  Session& session_;
  const Prepared& prepared_;
  const Lineup& lineup_;
  const kit::Manifest& kit_;
  Sampler sampler_;
  Questions questions_;
  std::optional<Calibration> calibration_;
  Pace pace_;
};

// Samples without deciding. Returns a comparison for each of the kit's metrics, then for the wall time.
std::vector<stats::Comparison> survey(Session& session, Sampler& sampler, const Lineup& lineup, Phase phase,
                                      Pace& pace) {
  const kit::Manifest& kit = session.kit();
  const MeasuringTime measuring(session);
  const std::vector<std::string>& cases = session.job().kit.cases();
  Questions questions = make_questions(kit, kChampion, {});
  questions.asked.resize(kit.metrics.size());
  questions.subjects.resize(kit.metrics.size());
  questions.asked.push_back({.role = stats::Role::watch});
  questions.subjects.push_back({nullptr, kit.metrics.size()});

  std::vector<stats::Comparison> comparisons;
  bool all_exact = true;
  for (const stats::Question& question : questions.asked) {
    comparisons.push_back(comparison_for(question, cases.size()));
    all_exact = all_exact && (question.exact_cases || question.role == stats::Role::watch);
  }
  session.report(phase);
  if (kit.measure.worker) {
    sampler.begin_stage("pilot", {kCandidate, kChampion}, cases);
    pace = find_pace(session, sampler);
  }
  sampler.begin_stage(phase == Phase::calibrating ? "calibration" : "comparison",
                      screening_sides(kit, lineup), cases);
  const std::size_t fewest = all_exact || phase != Phase::calibrating ? 2 : stats::kSlowCalibrationUnits;
  const double seconds = all_exact ? 0 : std::min(session.job().sampling_seconds, kit.measure.budget_seconds);
  const CalmStopwatch clock(session);
  std::size_t blocks = 0;
  for (; blocks < fewest || clock.seconds() < seconds || comparisons.back().pairs() < cases.size();
       ++blocks) {
    const Block block = sampler.take_block(pace.block_pairs);
    for (std::size_t q = 0; q < comparisons.size(); ++q) {
      for (const std::vector<stats::Pair>& unit : questions.units(q, block)) comparisons[q].add(unit);
    }
    session.report(phase, count_of(comparisons.back().pairs(), "pair"));
  }
  pace.block_seconds = clock.seconds() / static_cast<double>(blocks);
  for (std::size_t m = 0; m < kit.metrics.size(); ++m)
    session.evidence().metrics.push_back(questions.result(m, comparisons[m]));
  return comparisons;
}

}  // namespace

void hold_trial(Session& session, const Prepared& prepared, const Lineup& lineup) {
  std::optional<Calibration> stored = session.job().calibration;
  if (stored && stored->tree != session.repository().tree_id(session.job().champion)) stored.reset();
  if (Trial(session, prepared, lineup, std::move(stored)).hold()) return;
  session.evidence().screening.clear();
  Trial(session, prepared, lineup, std::nullopt).hold();
}

void compare(Session& session, const Prepared& prepared, const Lineup& lineup) {
  Sampler sampler(session, prepared, lineup.sides, lineup.baseline);
  Pace pace;
  survey(session, sampler, lineup, Phase::measuring, pace);
}

void calibrate(Session& session, const Prepared& prepared, const Lineup& lineup) {
  const kit::Manifest& kit = session.kit();
  Lineup twins = lineup;
  twins.sides[kCandidate] = lineup.sides[kChampion];
  Sampler sampler(session, prepared, twins.sides, twins.baseline);
  if (kit.measure.scoring != Scoring::same_output) sampler.use_different_seeds();
  Pace pace;
  const std::vector<stats::Comparison> comparisons =
      survey(session, sampler, twins, Phase::calibrating, pace);

  Calibration calibration{session.repository().tree_id(session.job().champion),
                          comparisons.back().estimate().reference, pace.block_seconds, pace.block_pairs};
  calibration.metrics[kWallName].noise = comparisons.back().noise();
  const Questions questions = make_questions(kit, kChampion, {});
  for (std::size_t m = 0; m < kit.metrics.size(); ++m) {
    const stats::Noise noise = comparisons[m].noise();
    const double size = comparisons[m].reference_size();
    const double per_unit = questions.asked[m].scale == stats::Scale::ratio ? 1 : size;
    const stats::Noise relative{noise.deviation / per_unit, noise.robust_deviation / per_unit, noise.units};
    const kit::Margin& bar = kit.metrics[m].min_gain;
    calibration.metrics[kit.metrics[m].name] = {
        noise, relative.robust_deviation,
        stats::detectable_gain(relative, bar.relative ? bar.amount : bar.amount / size,
                               units_in_budget(kit, pace.block_seconds))};
  }
  session.evidence().calibration = std::move(calibration);
}

}  // namespace thermite::judge
