#pragma once

// For a fixed list of cases, taken as a sample of the inputs that matter. Each case counts once, however
// often it runs, and Student's t over the cases says whether a gain holds beyond them.

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "stats/methods/method.hpp"
#include "stats/summary.hpp"

namespace thermite::stats {

// One input always gives one value, so a case runs once.
class ExactCasesMethod : public Method {
 public:
  ExactCasesMethod(std::size_t cases, double win_alpha) : cases_(cases), win_alpha_(win_alpha) {}

  bool add(const Unit& unit) override;
  std::span<const double> values() const override { return values_; }
  double centre() const override { return mean(values_); }
  Interval interval() const override;
  Proof proves_gain(double bar, double share) const override;
  bool shows_no_loss(double floor) const override;
  bool shows_below(double threshold, double alpha) const override;
  std::optional<double> false_win_rate() const override;

 protected:
  bool is_complete() const { return values_.size() == cases_; }
  virtual double reach(double alpha) const;

 private:
  std::size_t cases_;
  double win_alpha_;
  std::set<std::size_t> seen_;
  std::vector<double> values_;
};

// The cases are themselves the goal, so their mean is the truth and nothing is left to chance.
class ExactMeanMethod : public ExactCasesMethod {
 public:
  explicit ExactMeanMethod(std::size_t cases) : ExactCasesMethod(cases, 0) {}

  Proof proves_gain(double bar, double share) const override;
  bool shows_no_loss(double floor) const override { return is_complete() && centre() >= floor; }
  std::optional<double> false_win_rate() const override { return 0; }

 private:
  double reach(double alpha) const override;
};

// The values have noise. `repeats` shows that a gain on these cases is more than that noise.
class RepeatedCasesMethod : public Method {
 public:
  RepeatedCasesMethod(std::unique_ptr<Method> repeats, std::size_t cases, double win_alpha, bool trims)
      : repeats_(std::move(repeats)), cases_(cases), win_alpha_(win_alpha), trims_(trims) {}

  bool add(const Unit& unit) override;
  std::span<const double> values() const override { return repeats_->values(); }
  double centre() const override { return repeats_->centre(); }
  Interval interval() const override;
  Proof proves_gain(double bar, double share) const override;
  bool shows_no_loss(double floor) const override;
  bool shows_below(double threshold, double alpha) const override;
  bool awaits_cases() const override;
  std::optional<double> false_win_rate() const override;

 private:
  std::vector<double> value_of_each_case() const;

  std::unique_ptr<Method> repeats_;
  std::size_t cases_;
  double win_alpha_;
  bool trims_;  // A case's value is its typical one, and not its mean.
  std::map<std::size_t, std::vector<double>> by_case_;
  std::size_t units_ = 0;
  std::size_t looks_ = 0;
  std::vector<double> at_last_look_;  // For each case.
};

}  // namespace thermite::stats
