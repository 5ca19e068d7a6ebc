#pragma once

// A test that may be looked at after every observation and assumes no distribution.
//
// To show that observations lie above m, a gambler stakes a share of its wealth on each: the wealth is
// multiplied by 1 + stake * clip((x - m) / scale), with the clip to [-1, 1]. If x is symmetric about m or
// anything lower, the game is fair or worse, and by Ville's inequality the wealth ever reaches 1/alpha with
// probability alpha at most. A no-op is symmetric about 0 whatever the machine does, because the order of
// the two sides is drawn at random. The values of m that survive form a confidence sequence (Waudby-Smith
// and Ramdas, "Estimating means of bounded random variables by betting", 2024).

#include <cstddef>
#include <span>
#include <vector>

#include "stats/summary.hpp"

namespace thermite::stats {

class BettingTest {
 public:
  enum class Target {
    typical,  // Clips near the noise, so stalls cost little. For timings.
    mean,     // Scales by the largest distance so far, so large and small changes keep their weight.
  };

  explicit BettingTest(Target target) : target_(target) {}

  // `spread` is that of the samples behind the value, if there are several. It says nothing of the sign, so
  // the gambler may stake less on a value that was taken during a burst of noise.
  void add(double value, double spread = 0);
  std::span<const double> values() const { return values_; }

  bool shows(Side side, double threshold, double alpha) const;
  // The furthest threshold that the values are shown to lie on `side` of; infinite if there is none.
  double bound(Side side, double alpha) const;
  double centre() const;

 private:
  Target target_;
  std::vector<double> values_;
  std::vector<double> scales_;  // Each from the values before its own, as the bet must be fixed in advance.
  std::vector<double> spreads_;
  std::vector<double> weights_;
  double scale_ = 0;
  double usual_spread_ = 0;
  std::size_t rescale_at_ = 4;
};

}  // namespace thermite::stats
