#include "judge/comparisons.hpp"

#include <algorithm>

namespace thermite::judge {
namespace {

using Role = kit::Metric::Role;
using stats::Better;
using stats::Scale;

stats::Margin to_margin(const kit::Margin& margin) { return {margin.amount, margin.relative}; }

stats::ComparisonSpec against_champion(const kit::Manifest& kit, const kit::Metric& metric) {
  stats::ComparisonSpec spec{.role = stats::Role::watch,
                             .scale = metric.is_score() ? Scale::difference : Scale::ratio,
                             .better = metric.lower_is_better ? Better::lower : Better::higher,
                             .tolerance = to_margin(metric.tolerance.value_or(kit::Margin{})),
                             .min_gain = to_margin(metric.min_gain),
                             .exact_cases = metric.exact && has_fixed_inputs(kit)};
  if (metric.tolerance) spec.role = metric.role == Role::goal ? stats::Role::goal : stats::Role::guard;
  return spec;
}

}  // namespace

bool takes_margin(const kit::Metric& metric) { return metric.role == Role::goal && !metric.is_score(); }

stats::Plan plan_for(const kit::PinnedKit& kit) {
  const kit::Measure& measure = kit.manifest().measure;
  const std::size_t cases = std::max<std::size_t>(kit.cases().size(), 1);
  stats::Plan plan{.budget_seconds = measure.budget_seconds,
                   .min_pairs = measure.min_pairs,
                   .screening_cases = cases,
                   .confirmation_cases = kit.held_out().empty() ? cases : kit.held_out().size()};
  if (has_fixed_inputs(kit.manifest()))
    plan.inputs = kit.held_out().empty() ? stats::Inputs::cases : stats::Inputs::held_out;
  if (measure.only_these_inputs) plan.inputs = stats::Inputs::only_these;
  return plan;
}

std::vector<std::size_t> screening_sides(const kit::Manifest& kit, const Lineup& lineup) {
  // Within a tolerance, being near the champion does not make an output near the baseline's.
  if (kit.measure.tolerance && lineup.baseline != kChampion) return {kCandidate, kChampion, lineup.baseline};
  return {kCandidate, kChampion};
}

std::vector<std::size_t> confirmation_sides(const kit::Manifest& kit, const Lineup& lineup,
                                            const Comparisons& comparisons) {
  std::set<std::size_t> sides = comparisons.compared_sides();
  if (kit.measure.scoring == kit::Measure::Scoring::same_output) sides.insert(lineup.baseline);
  return {sides.begin(), sides.end()};
}

Comparisons comparisons_for(const kit::Manifest& kit, std::size_t baseline,
                            const std::map<std::string, std::size_t>& best) {
  Comparisons comparisons;
  const auto add = [&](const stats::ComparisonSpec& spec, const Subject& subject) {
    comparisons.specs.push_back(spec);
    comparisons.subjects.push_back(subject);
  };
  for (std::size_t m = 0; m < kit.metrics.size(); ++m)
    add(against_champion(kit, kit.metrics[m]), {&kit.metrics[m], m});

  for (std::size_t m = 0; m < kit.metrics.size(); ++m) {
    const kit::Metric& metric = kit.metrics[m];
    stats::ComparisonSpec guard = against_champion(kit, metric);
    guard.role = stats::Role::guard;

    const auto add_bound = [&](double bound, Against against) {
      add({.role = stats::Role::guard,
           .scale = bound > 0 ? guard.scale : Scale::difference,
           .better = against == Against::maximum ? Better::lower : Better::higher,
           .exact_cases = guard.exact_cases},
          {&metric, m, against, kCandidate, bound});
    };
    if (metric.min) add_bound(*metric.min, Against::minimum);
    if (metric.max) add_bound(*metric.max, Against::maximum);

    // Losses within the tolerance must not add up over many champions.
    guard.confirmation_only = true;
    const auto found = best.find(metric.name);
    const std::size_t best_side = found == best.end() ? kChampion : found->second;
    if (metric.tolerance && best_side != kChampion) {
      add(guard, {&metric, m, best_side == baseline ? Against::baseline : Against::best, best_side});
    }
    if (metric.tolerance && metric.role == Role::guard && baseline != kChampion && baseline != best_side) {
      add(guard, {&metric, m, Against::baseline, baseline});
    }

    if (metric.role == Role::goal && metric.seconds_per_unit()) {
      comparisons.specs[m].witness = comparisons.specs.size();
      add({.role = stats::Role::watch}, {nullptr, kit.metrics.size()});
    }
  }
  return comparisons;
}

std::vector<std::vector<stats::Pair>> Comparisons::units(std::size_t index, const Block& block) const {
  const Subject& subject = subjects[index];
  std::vector<std::vector<stats::Pair>> units;
  for (const auto& [case_index, figures] : block.rounds) {
    if (!figures.contains(subject.side)) continue;
    if (units.empty() || (subject.metric != nullptr && subject.metric->exact)) units.emplace_back();
    units.back().push_back({subject.is_bound() ? subject.bound : figures.at(subject.side)[subject.column],
                            figures.at(kCandidate)[subject.column], case_index});
  }
  return units;
}

bool Comparisons::are_all_exact() const {
  return std::ranges::all_of(specs, [](const stats::ComparisonSpec& spec) {
    return spec.exact_cases || spec.role == stats::Role::watch;
  });
}

void Comparisons::use_margin(double margin) {
  for (std::size_t c = 0; c < specs.size(); ++c) {
    const Subject& subject = subjects[c];
    if (subject.metric != nullptr && !subject.is_bound() && takes_margin(*subject.metric))
      specs[c].tolerance = {margin};
  }
}

void Comparisons::use_held_gains(const std::map<std::string, double>& gains) {
  for (std::size_t c = 0; c < specs.size(); ++c) {
    if (specs[c].role == stats::Role::goal && gains.contains(subjects[c].metric->name))
      specs[c].known_gain = gains.at(subjects[c].metric->name);
  }
}

std::set<std::size_t> Comparisons::compared_sides() const {
  std::set<std::size_t> sides{kCandidate, kChampion};
  for (const Subject& subject : subjects) sides.insert(subject.side);
  return sides;
}

MetricResult Comparisons::result(std::size_t index, const stats::Comparison& comparison) const {
  const Subject& subject = subjects[index];
  if (subject.metric == nullptr)
    return {kWallName, "s", kit::MetricRole::watch, subject.against, false, comparison.estimate()};
  const kit::Metric& metric = *subject.metric;
  const bool self_reported = metric.from == kit::Metric::From::run;
  return {metric.name, metric.unit, metric.role, subject.against, self_reported, comparison.estimate()};
}

}  // namespace thermite::judge
