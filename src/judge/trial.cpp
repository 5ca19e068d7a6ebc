#include <cmath>

#include "base/text.hpp"
#include "judge/comparisons.hpp"
#include "judge/conclusion.hpp"
#include "judge/pace.hpp"
#include "judge/strategy.hpp"
#include "stats/summary.hpp"

namespace thermite::judge {
namespace {

using stats::Stage;

constexpr double kReportSeconds = 0.25;
// The figure as built decides nothing, so it gets this share of the time that the trial took.
constexpr double kAsBuiltShare = 0.05;

bool matches(const Calibration& calibration, const std::vector<double>& champion_seconds) {
  constexpr double kDrift = 0.1;
  const double reach = kDrift + 3 * calibration.metrics.at(kWallName).noise.deviation;
  return std::abs(std::log(stats::interquartile_mean(champion_seconds) / calibration.run_seconds)) <= reach;
}

class Trial {
 public:
  Trial(JobContext& context, const Prepared& prepared, const Lineup& lineup, Aim aim,
        std::optional<Calibration> calibration)
      : context_(context),
        prepared_(prepared),
        lineup_(lineup),
        aim_(aim),
        kit_(context.kit()),
        sampler_(context, prepared, lineup),
        comparisons_(comparisons_for(kit_, lineup.baseline, lineup.best)),
        calibration_(std::move(calibration)) {
    if (const std::optional<double> margin = context.job().margin) comparisons_.use_margin(*margin);
    comparisons_.use_held_gains(context.job().held_gains);
  }

  // As `hold_trial`. Nothing if a win would rest on a calibration that the machine no longer matches.
  std::optional<std::vector<std::string>> hold() {
    context_.report(Phase::measuring);
    sampler_.vary_only(comparisons_.compared_sides());
    const stats::Plan plan = make_plan();
    stats::SequentialTest test(comparisons_.specs, plan, [this] { return context_.has_spare_time(); });
    Judgement& evidence = context_.evidence();
    evidence.method = method_of(test.plan());
    const double before = evidence.measuring_seconds;
    std::vector<double> champion_seconds;
    const stats::Decision decision = sample_until_decided(test, champion_seconds);
    const bool is_accepted = decision.outcome == stats::Outcome::accepted;
    const bool rests_on_stored_noise = test.plan().slow_units && !evidence.calibration;
    if (is_accepted && rests_on_stored_noise && !matches(*calibration_, champion_seconds))
      return std::nullopt;

    record_figures(test);
    sampler_.put_back();
    if (!lineup_.varied.empty()) {
      compare_as_built(context_, prepared_, lineup_, pace_.block_pairs,
                       kAsBuiltShare * (evidence.measuring_seconds - before));
    }
    conclude(test, decision, comparisons_, evidence);
    if (const double held = comparisons_.specs[decision.comparison].known_gain;
        held > 0 && !is_accepted && test.stage() == Stage::screening)
      evidence.reason = fmt::format("it adds nothing proven to the {} of the held win that it builds on; {}",
                                    format_gain(held), evidence.reason);
    if (evidence.verdict != Verdict::promoted || context_.job().margin) return std::vector<std::string>();
    return review_causes(context_, test.plan(), decision, comparisons_, sampler_);
  }

 private:
  stats::Decision sample_until_decided(stats::SequentialTest& test, std::vector<double>& champion_seconds) {
    const MeasuringTime measuring(context_);
    const double free_before = sampler_.free_seconds();
    const CalmStopwatch clock(context_);
    const auto budget_spent = [&] { return clock.seconds() - (sampler_.free_seconds() - free_before); };
    const std::vector<std::string>& cases = context_.job().kit.cases();
    if (test.stage() == Stage::screening) {
      sampler_.begin_stage("screening", screening_sides(kit_, lineup_), cases);
    } else {
      sampler_.begin_stage("confirmation", confirmation_sides(kit_, lineup_, comparisons_), cases);
    }
    stats::Decision decision;
    for (double next_report = 0; decision.outcome == stats::Outcome::undecided;) {
      const Stage stage = test.stage();
      const Block block = sampler_.take_block(pace_.block_pairs);
      for (std::size_t c = 0; c < comparisons_.specs.size(); ++c) {
        for (const std::vector<stats::Pair>& unit : comparisons_.units(c, block)) test.add(c, unit);
      }
      for (const Block::Round& round : block.rounds)
        champion_seconds.push_back(round.figures.at(kChampion).back());
      decision = test.decide(budget_spent());
      if (test.stage() != stage) {
        begin_confirmation(test);
      } else if (budget_spent() >= next_report) {
        report(test);
        next_report = budget_spent() + kReportSeconds;
      }
    }
    return decision;
  }

  Method method_of(const stats::Plan& plan) const {
    if (plan.slow_units) return Method::calibrated_noise;
    if (comparisons_.are_all_exact()) return Method::exact_cases;
    const bool is_sample = plan.inputs == stats::Inputs::cases || plan.inputs == stats::Inputs::held_out;
    return is_sample ? Method::repeated_cases : Method::sequential_test;
  }

  stats::Plan make_plan() {
    const Job& job = context_.job();
    stats::Plan plan = plan_for(job.kit);
    plan.needs_gain = aim_ == Aim::gain;
    plan.presumed_equal = lineup_.same_artifacts;
    plan.held_out_looks = job.held_out_looks;
    if (job.margin) {
      // No gain is claimed that could be tailored to the cases, so the held-out ones stay unworn and secret.
      plan.skips_screening = true;
      plan.confirmation_cases = plan.screening_cases;
      if (plan.inputs == stats::Inputs::held_out) plan.inputs = stats::Inputs::cases;
    }
    if (comparisons_.are_all_exact()) {
      pace_ = exact_pace(job.kit);
      return plan;
    }
    if (calibration_) {
      pace_ = {calibration_->block_seconds, calibration_->block_pairs};
    } else {
      const MeasuringTime measuring(context_);
      pace_ = find_pace(context_, sampler_);
    }
    const bool is_calibrated =
        calibration_ && calibration_->metrics.at(kWallName).noise.units >= stats::kSlowCalibrationUnits;
    if (slow_units() && !is_calibrated) {
      calibrate(context_, prepared_, lineup_);
      calibration_ = context_.evidence().calibration;
      pace_ = {calibration_->block_seconds, calibration_->block_pairs};
      context_.evidence().metrics.clear();
      context_.report(Phase::measuring);
    }
    // Asked again, since one slow pilot pair must not make a kit slow.
    plan.slow_units = slow_units();
    if (plan.slow_units) use_calibrated_noise();
    return plan;
  }

  std::optional<std::size_t> slow_units() const {
    const auto runs_per_two_rounds = static_cast<double>(
        screening_sides(kit_, lineup_).size() + confirmation_sides(kit_, lineup_, comparisons_).size());
    const std::size_t units = units_in_budget(kit_, pace_.block_seconds * runs_per_two_rounds / 4);
    return units >= 2 && units < stats::kFewestBettingUnits ? std::optional(units) : std::nullopt;
  }

  void use_calibrated_noise() {
    for (std::size_t c = 0; c < comparisons_.specs.size(); ++c) {
      const kit::Metric* metric = comparisons_.subjects[c].metric;
      // An A/A run cannot show how a score's change varies between inputs, only timing and seed noise.
      if (comparisons_.specs[c].scale == stats::Scale::ratio || (metric != nullptr && metric->seeded)) {
        comparisons_.specs[c].noise =
            calibration_->metrics.at(metric != nullptr ? metric->name : kWallName).noise;
      }
    }
  }

  void begin_confirmation(const stats::SequentialTest& test) {
    Judgement& evidence = context_.evidence();
    for (std::size_t m = 0; m < kit_.metrics.size(); ++m) {
      evidence.screening.push_back(comparisons_.result(m, test.comparison(Stage::screening, m)));
    }
    if (lineup_.rebuild_candidate) {
      context_.off_the_clock([this] {
        lineup_.sides[kCandidate].checkout = lineup_.rebuild_candidate();
        sampler_.take_side(lineup_, kCandidate);
      });
    }
    context_.report(Phase::confirming);
    const kit::PinnedKit& kit = context_.job().kit;
    evidence.looked_at_held_out = evidence.looked_at_held_out || !kit.held_out().empty();
    sampler_.begin_stage("confirmation", confirmation_sides(kit_, lineup_, comparisons_),
                         kit.held_out().empty() ? kit.cases() : kit.held_out());
  }

  void report(const stats::SequentialTest& test) {
    if (has_run_held_out_cases(context_.job(), context_.evidence()))
      return context_.report(Phase::confirming, "on held-out cases");
    const stats::Comparison& so_far = test.comparison(test.stage(), test.leading());
    context_.report(test.stage() == Stage::screening ? Phase::measuring : Phase::confirming,
                    fmt::format("{} {} after {}", comparisons_.subjects[test.leading()].metric->name,
                                format_gain(so_far.gain()), count_of(so_far.pairs(), "pair")));
  }

  void record_figures(const stats::SequentialTest& test) {
    Judgement& evidence = context_.evidence();
    evidence.layouts = sampler_.layouts();
    for (std::size_t c = 0; c < comparisons_.specs.size(); ++c) {
      const stats::Comparison& comparison = test.comparison(test.stage(), c);
      if (comparison.pairs() == 0) continue;
      (c < kit_.metrics.size() ? evidence.metrics : evidence.references)
          .push_back(comparisons_.result(c, comparison));
    }
  }

  JobContext& context_;
  const Prepared& prepared_;
  Lineup lineup_;
  Aim aim_;
  const kit::Manifest& kit_;
  Sampler sampler_;
  Comparisons comparisons_;
  std::optional<Calibration> calibration_;
  Pace pace_;
};

}  // namespace

std::vector<std::string> hold_trial(JobContext& context, const Prepared& prepared, const Lineup& lineup,
                                    Aim aim) {
  std::optional<Calibration> stored = context.job().calibration;
  if (stored && (stored->tree != context.repository().tree_id(context.job().champion) ||
                 stored->varies_layout == lineup.varied.empty()))
    stored.reset();
  for (;;) {
    // Without a stored calibration, a trial always ends in a verdict.
    if (auto causes = Trial(context, prepared, lineup, aim, std::exchange(stored, {})).hold()) return *causes;
    context.evidence().screening.clear();
  }
}

}  // namespace thermite::judge
