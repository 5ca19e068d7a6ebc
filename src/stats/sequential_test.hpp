#pragma once

// The rule that turns samples into a decision, in two stages: screening, then a confirmation on samples
// that screening never saw. It has no clock and does no I/O, so simulations run exactly this code.

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "stats/comparison.hpp"

namespace thermite::stats {

enum class Outcome {
  undecided,
  accepted,
  no_gain,
  worse,  // A goal.
  guard_broken,
  unproven,        // Out of budget: no goal shown better.
  unproven_cases,  // The fixed cases disagree, which no budget changes.
  unproven_guard,  // Out of budget: a goal is better, but this comparison is not shown within its tolerance.
  unproven_mean,   // Out of budget: usually better, but not shown so in the mean.
};

struct Decision {
  Outcome outcome = Outcome::undecided;
  std::size_t comparison = 0;  // The one that decided.
  bool by_mean = false;        // The plain mean decided, against the typical case.
  Proof proof = Proof::full;   // Of an accepted gain.
};

// With spare time, a promising attempt may use its budget this many times.
inline constexpr double kMostBudgets = 4;

class SequentialTest {
 public:
  // `has_spare_time` is asked whenever the budget has run out on a promising attempt.
  SequentialTest(std::vector<ComparisonSpec> specs, Plan plan, std::function<bool()> has_spare_time = {});

  Stage stage() const { return stage_; }
  const Plan& plan() const { return plan_; }
  // The first goal, or without one the first guard.
  std::size_t leading() const { return leading_; }
  // The plan's, and any spare time that it was given.
  double budget_seconds() const { return budget_seconds_; }
  const Comparison& comparison(Stage stage, std::size_t index) const;

  void add(std::size_t index, std::span<const Pair> unit);
  // Call after each unit, with the measuring time so far. May move on to the confirmation.
  Decision decide(double elapsed_seconds);

  std::size_t cases_seen() const { return cases_seen_.size(); }
  // The most chance that a change with no true gain is accepted as this one is, or would have been.
  std::optional<double> false_win_rate(const Decision& decision) const;
  // For one that ran out of budget: about what would have been enough. Nothing if no budget would be.
  std::optional<double> deciding_seconds(const Decision& decision) const;

 private:
  const Comparison& current(std::size_t index) const { return comparison(stage_, index); }
  double as_gain(std::size_t index, Margin margin) const;
  double bar(std::size_t index) const {
    return as_gain(index, specs_[index].min_gain) +
           (stage_ == Stage::screening ? specs_[index].known_gain : 0);
  }
  double floor(std::size_t index) const { return -as_gain(index, specs_[index].tolerance); }
  std::size_t stage_cases() const;
  Proof proof_of_gain(std::size_t c) const;
  bool is_enough(Proof proof, std::size_t c, bool last_look) const;
  bool is_shown_below(std::size_t c, double gain, double alpha) const;
  bool mean_holds(std::size_t c, double floor) const;
  double spread(std::size_t c) const;
  bool is_all_exact() const;
  bool has_seen_enough(double stage_seconds) const;
  bool is_thorough(double stage_seconds) const;
  bool is_promising() const;
  bool is_out_of_time(double next_end_seconds);
  std::optional<Decision> find_loss(double stage_seconds, bool last_look) const;
  std::optional<Decision> find_futility(double stage_seconds, bool last_look) const;
  Decision find_acceptance(bool last_look) const;
  void begin_confirmation(bool last_look);

  std::vector<ComparisonSpec> specs_;
  Plan plan_;
  std::function<bool()> has_spare_time_;
  double budget_seconds_;
  std::size_t leading_ = 0;
  std::vector<std::size_t> goals_;
  std::vector<std::size_t> contenders_;  // Goals that may win: in the confirmation, those that passed.
  std::vector<std::size_t> judged_;      // The goals and guards of this stage, guards first.
  std::vector<Comparison> screening_;
  std::vector<Comparison> confirmation_;
  std::vector<Comparison> both_stages_;
  Stage stage_ = Stage::screening;
  std::set<std::size_t> cases_seen_;
  double elapsed_seconds_ = 0;
  double stage_start_seconds_ = 0;
  std::size_t steps_ = 0;
  std::size_t next_look_ = 1;
};

}  // namespace thermite::stats
