#pragma once

// Turns a kit's metrics into the questions that the sequential test answers.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "judge/sampler.hpp"
#include "stats/sequential_test.hpp"

namespace thermite::judge {

// What a question compares the candidate with.
struct Subject {
  enum class Against { champion, baseline, best, minimum, maximum };
  const kit::Metric* metric = nullptr;  // Null for the judge's own clock, as a witness.
  std::size_t column = 0;               // In a sample's figures.
  Against against = Against::champion;
  std::size_t side = kChampion;
  double bound = 0;
};

struct Questions {
  std::vector<stats::Question> asked;
  std::vector<Subject> subjects;  // The first are the kit's metrics against the champion, in order.

  // Gives question `index` its units from a block: one, or one for each input if the metric is exact.
  std::vector<std::vector<stats::Pair>> units(std::size_t index, const Block& block) const;
  MetricResult result(std::size_t index, const stats::Comparison& comparison) const;
};

// For looking at figures without deciding anything, on so many cases.
stats::Comparison comparison_for(const stats::Question& question, std::size_t cases);

// `best` maps a metric's name to the side that was best at it.
Questions make_questions(const kit::Manifest& kit, std::size_t baseline,
                         const std::map<std::string, std::size_t>& best);

}  // namespace thermite::judge
