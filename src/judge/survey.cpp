#include "judge/survey.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "judge/pace.hpp"
#include "judge/questions.hpp"
#include "stats/forecast.hpp"

namespace thermite::judge {
namespace {

// A comparison for each of the kit's metrics, and then for the wall time.
class Survey {
 public:
  Survey(Session& session, const Prepared& prepared, const Lineup& lineup)
      : session_(session),
        lineup_(lineup),
        sampler_(session, prepared, lineup),
        questions_(make_questions(session.kit(), kChampion, {})) {
    const std::size_t metrics = session.kit().metrics.size();
    questions_.asked.resize(metrics);
    questions_.subjects.resize(metrics);
    questions_.asked.push_back({.role = stats::Role::watch});
    questions_.subjects.push_back({nullptr, metrics});
    const stats::Plan plan = plan_for(session.job().kit);
    for (const stats::Question& question : questions_.asked) comparisons_.emplace_back(question, plan);
  }

  Sampler& sampler() { return sampler_; }
  const Pace& pace() const { return pace_; }
  const stats::Question& question(std::size_t index) const { return questions_.asked[index]; }
  const std::vector<stats::Comparison>& comparisons() const { return comparisons_; }

  void begin(const char* stage) {
    sampler_.begin_stage(stage, screening_sides(session_.kit(), lineup_), session_.job().kit.cases());
  }

  // Gives the time that its links took.
  double take_block(std::size_t pairs) {
    const Block block = sampler_.take_block(pairs);
    for (const Block::Round& round : block.rounds) cases_seen_.insert(round.case_index);
    for (std::size_t q = 0; q < comparisons_.size(); ++q) {
      for (const std::vector<stats::Pair>& unit : questions_.units(q, block)) comparisons_[q].add(unit);
    }
    return block.linking_seconds;
  }

  // For the job's sampling time, and until each case has run.
  void run(Phase phase) {
    const Job& job = session_.job();
    const kit::Measure& measure = session_.kit().measure;
    const MeasuringTime measuring(session_);
    const bool all_exact = questions_.are_all_exact();
    session_.report(phase);
    if (all_exact) {
      pace_ = exact_pace(job.kit);
    } else if (measure.worker || !lineup_.varied.empty()) {
      pace_ = find_pace(session_, sampler_);
    }
    begin(phase == Phase::calibrating ? "calibration" : "comparison");
    const std::size_t fewest = all_exact || phase != Phase::calibrating ? 2 : stats::kSlowCalibrationUnits;
    const double seconds = all_exact ? 0 : std::min(job.sampling_seconds, measure.budget_seconds);
    const CalmStopwatch clock(session_);
    std::size_t blocks = 0;
    double linking_seconds = 0;
    for (; blocks < fewest || clock.seconds() < seconds || cases_seen_.size() < job.kit.cases().size();
         ++blocks) {
      linking_seconds += take_block(pace_.block_pairs);
      session_.report(phase, count_of(comparisons_.back().pairs(), "pair"));
    }
    pace_.block_seconds = (clock.seconds() - linking_seconds) / static_cast<double>(blocks);
    pace_.linking_seconds = linking_seconds / static_cast<double>(blocks);
    session_.evidence().metrics = results();
    session_.evidence().layouts = sampler_.layouts();
  }

  std::vector<MetricResult> results() const {
    std::vector<MetricResult> results;
    for (std::size_t m = 0; m + 1 < comparisons_.size(); ++m)
      results.push_back(questions_.result(m, comparisons_[m]));
    return results;
  }

 private:
  Session& session_;
  const Lineup& lineup_;
  Sampler sampler_;
  Questions questions_;
  std::vector<stats::Comparison> comparisons_;
  std::set<std::size_t> cases_seen_;
  Pace pace_;
};

}  // namespace

void compare(Session& session, const Prepared& prepared, const Lineup& lineup) {
  Survey(session, prepared, lineup).run(Phase::measuring);
}

void calibrate(Session& session, const Prepared& prepared, const Lineup& lineup) {
  const kit::Manifest& kit = session.kit();
  Lineup twins = lineup;
  twins.sides[kCandidate] = lineup.sides[kChampion];
  Survey survey(session, prepared, twins);
  if (kit.measure.scoring != kit::Measure::Scoring::same_output) survey.sampler().use_different_seeds();
  survey.run(Phase::calibrating);

  const std::vector<stats::Comparison>& comparisons = survey.comparisons();
  const Pace& pace = survey.pace();
  Calibration calibration{session.repository().tree_id(session.job().champion),
                          comparisons.back().estimate().reference, pace.block_seconds, pace.block_pairs,
                          !lineup.varied.empty()};
  const std::size_t units =
      std::max(units_in_budget(kit, pace.block_seconds + pace.linking_seconds),
               std::min(units_in_budget(kit, pace.block_seconds), fewest_blocks(session.job().kit)));
  calibration.metrics[kWallName].noise = comparisons.back().noise();
  for (std::size_t m = 0; m < kit.metrics.size(); ++m) {
    const stats::Noise noise = comparisons[m].noise();
    const double size = comparisons[m].reference_size();
    const double per_unit = survey.question(m).scale == stats::Scale::ratio ? 1 : size;
    const stats::Noise relative{noise.deviation / per_unit, noise.robust_deviation / per_unit, noise.units};
    const kit::Margin& bar = kit.metrics[m].min_gain;
    calibration.metrics[kit.metrics[m].name] = {
        noise, relative.robust_deviation,
        stats::detectable_gain(relative, bar.relative ? bar.amount : bar.amount / size, units)};
  }
  session.evidence().calibration = std::move(calibration);
}

void compare_as_built(Session& session, const Prepared& prepared, Lineup lineup, std::size_t block_pairs,
                      double seconds) {
  const MeasuringTime measuring(session);
  const CalmStopwatch clock(session);
  lineup.varied.clear();
  Survey survey(session, prepared, lineup);
  survey.begin("as built");
  do {
    survey.take_block(block_pairs);
  } while (clock.seconds() < seconds);
  session.evidence().as_built = survey.results();
}

}  // namespace thermite::judge
