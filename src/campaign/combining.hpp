#pragma once

// Gains that are too small to prove alone may be provable together. Code merges them and submits the result
// as any other attempt, which the judge measures afresh, so a lucky estimate can cost time but never win.

#include "campaign/data_folder.hpp"
#include "campaign/effects.hpp"

namespace thermite::campaign {

// For one campaign. It remembers what it has read, but nothing that the ledger lacks.
class Combiner {
 public:
  // After a new verdict, submits a combination if one is worth the judge's time and none waits for it.
  void combine(DataFolder& data, const Campaign& campaign);

 private:
  // What a verdict measured.
  struct Measured {
    Ruling ruling;
    std::vector<std::pair<Id, double>> changes;  // As in an Observation, the oldest first.
    std::vector<judge::MetricResult> metrics;
  };
  class Selection;

  void read_recent(DataFolder& data, const Campaign& campaign, const std::vector<Attempt>& recent);

  std::int64_t judged_ = -1;
  std::map<Id, Measured> measured_;  // By attempt.
};

}  // namespace thermite::campaign
