#pragma once

// For budgets that hold too few units to bet on. Both use Student's t, and so assume roughly normal noise.

#include <vector>

#include "stats/figures.hpp"
#include "stats/methods/method.hpp"
#include "stats/summary.hpp"

namespace thermite::stats {

class FewUnitsMethod : public Method {
 public:
  std::span<const double> values() const override { return values_; }
  double centre() const override { return mean(values_); }
  Interval interval() const override;
  Proof proves_gain(double bar, double share) const override;
  bool shows_no_loss(double floor) const override;
  bool shows_below(double threshold, double alpha) const override;
  std::optional<double> false_win_rate() const override;

 protected:
  // How far from the mean the truth may lie; infinite while nothing can be said.
  virtual double reach(double alpha) const = 0;
  virtual bool shows(Side side, double threshold, double alpha) const;
  void keep(double value) { values_.push_back(value); }

 private:
  std::vector<double> values_;
};

// With the noise that the champion showed against itself. It may be looked at `looks` times.
class CalibratedMethod : public FewUnitsMethod {
 public:
  CalibratedMethod(Noise noise, std::size_t looks) : noise_(noise), looks_(looks) {}
  bool add(const Unit& unit) override;

 private:
  double reach(double alpha) const override;
  bool shows(Side side, double threshold, double alpha) const override;

  Noise noise_;
  std::size_t looks_;
};

// For a score, whose change varies between inputs in a way that no calibration shows. It is looked at once,
// when it has its `units`.
class OwnSpreadMethod : public FewUnitsMethod {
 public:
  explicit OwnSpreadMethod(std::size_t units) : units_(units) {}
  bool add(const Unit& unit) override;

 private:
  double reach(double alpha) const override;

  std::size_t units_;
};

}  // namespace thermite::stats
