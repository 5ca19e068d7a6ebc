#pragma once

// One metric of a candidate against one reference. A *unit* is what counts as independent: a pair of fresh
// processes. For a worker that is a block of pairs, which share those processes' bias.
//
// Gains are fractions, positive when better: 0.2 is 20% less time, or 20% more throughput.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "stats/betting.hpp"

namespace thermite::stats {

struct Pair {
  double reference = 0;
  double candidate = 0;
};

enum class Scale {
  ratio,       // Positive values whose noise grows with them: time, memory, throughput.
  difference,  // Scores, which may be zero or negative.
};

enum class Better { lower, higher };

// What comparing a build with itself showed, per unit, as log ratios or differences.
struct Noise {
  double deviation = 0;
  double robust_deviation = 0;
  std::size_t units = 0;
};

struct Method {
  enum class Kind {
    betting,     // See betting.hpp.
    calibrated,  // Too few units for that: Student's t with the noise measured beforehand.
    cases,       // An exact metric on a fixed list: Student's t over the cases, once all are in.
  };
  Kind kind = Kind::betting;
  Noise noise;
  std::size_t units = 0;  // calibrated: how many looks share the error rate. cases: how many there are.
};

struct Estimate {
  double reference = 0;
  double candidate = 0;
  double gain = 0;  // A plain difference where the reference is zero.
  double low = 0;   // The 95% interval. Infinite where the data give no bound.
  double high = 0;
  std::size_t pairs = 0;
};

// The gain in the plain mean, which sees the rare large losses that clipping hides.
struct MeanGain {
  double gain = 0;
  double error = 0;
};

class Comparison {
 public:
  Comparison(Scale scale, Better better, Method method = {});

  void add(std::span<const Pair> unit);

  std::size_t units() const { return test_.values().size(); }
  std::size_t pairs() const { return references_.size(); }
  // What a gain of 1 amounts to, in the metric's own unit.
  double reference_size() const;

  bool shows(Side side, double gain, double alpha) const;
  // Whether no unit lies on the other side of `gain`. Ties count, which no test can show.
  bool always(Side side, double gain) const;
  double gain() const;
  MeanGain mean_gain() const;
  // Whether the candidate has more slow outliers than the reference's own would explain. For ratios.
  bool has_own_tail() const;
  Estimate estimate() const;
  // Meaningful when both sides are the same build.
  Noise noise() const;

 private:
  double to_scale(double gain) const;
  double to_gain(double value) const;
  double improvement(double reference, double candidate) const;
  double surplus(const Pair& total, double gain) const;
  double centre() const;
  double student_reach(double alpha) const;

  Scale scale_;
  Better better_;
  Method method_;
  BettingTest test_;
  std::vector<double> references_;
  std::vector<double> candidates_;
  std::vector<Pair> unit_totals_;
};

}  // namespace thermite::stats
