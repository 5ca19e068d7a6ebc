#pragma once

// Turns a kit's metrics into the comparisons that the sequential test makes.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "judge/sampler.hpp"
#include "stats/sequential_test.hpp"

namespace thermite::judge {

// What the candidate is compared with.
struct Subject {
  const kit::Metric* metric = nullptr;  // Null for the judge's own clock, as a witness.
  std::size_t column = 0;               // In a sample's figures.
  Against against = Against::champion;
  std::size_t side = kChampion;
  double bound = 0;

  bool is_bound() const { return against == Against::minimum || against == Against::maximum; }
};

struct Comparisons {
  std::vector<stats::ComparisonSpec> specs;
  std::vector<Subject> subjects;  // The first are the kit's metrics against the champion, in order.

  // Gives comparison `index` its units from a block: one, or one for each input if the metric is exact.
  std::vector<std::vector<stats::Pair>> units(std::size_t index, const Block& block) const;
  MetricResult result(std::size_t index, const stats::Comparison& comparison) const;
  bool are_all_exact() const;
  // Puts a share in place of the tolerance of each goal that takes one.
  void use_margin(double margin);
  // As Job::held_gains.
  void use_held_gains(const std::map<std::string, double>& gains);
  // The candidate, and each side whose figures it is held against.
  std::set<std::size_t> compared_sides() const;
};

// A margin allows for noise. A score's loss is never the machine's doing, and a guard has the owner's own
// limit.
bool takes_margin(const kit::Metric& metric);

// What follows from the kit alone.
stats::Plan plan_for(const kit::PinnedKit& kit);

std::vector<std::size_t> screening_sides(const kit::Manifest& kit, const Lineup& lineup);
std::vector<std::size_t> confirmation_sides(const kit::Manifest& kit, const Lineup& lineup,
                                            const Comparisons& comparisons);

// `best` maps a metric's name to the side that was best at it.
Comparisons comparisons_for(const kit::Manifest& kit, std::size_t baseline,
                            const std::map<std::string, std::size_t>& best);

// A gain that is shown may still rest on evidence that its author could have arranged. Such a win waits for
// the owner.
inline constexpr const char* kOpenHeldOut =
    "held-out cases are also files of the project, which agents read, so a stored answer would pass too";
bool has_open_held_out(const JobContext& context);

// For a trial that accepted its candidate. Each cause follows "because", and is one that agents may read.
std::vector<std::string> review_causes(const JobContext& context, const stats::Plan& plan,
                                       const stats::Decision& decision, const Comparisons& comparisons,
                                       Sampler& sampler);

}  // namespace thermite::judge
