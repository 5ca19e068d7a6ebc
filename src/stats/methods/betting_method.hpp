#pragma once

#include "stats/betting.hpp"
#include "stats/methods/method.hpp"

namespace thermite::stats {

// For budgets that hold many units. It may be looked at after each, for any length of time.
class BettingMethod : public Method {
 public:
  BettingMethod(BettingTest::Target target, double win_alpha)
      : test_(target), is_score_(target == BettingTest::Target::mean), win_alpha_(win_alpha) {}

  bool add(const Unit& unit) override;
  std::span<const double> values() const override { return test_.values(); }
  double centre() const override { return test_.centre(); }
  Interval interval() const override;
  Proof proves_gain(double bar, double share) const override;
  bool shows_no_loss(double floor) const override;
  bool shows_below(double threshold, double alpha) const override;
  std::optional<double> false_win_rate() const override;

 private:
  bool shows(Side side, double threshold, double alpha) const;

  BettingTest test_;
  bool is_score_;
  double win_alpha_;
};

// The fewest units after which "none was worse" is as strong as the test itself: 2^-12.
inline constexpr std::size_t kUnanimousUnits = 12;

}  // namespace thermite::stats
