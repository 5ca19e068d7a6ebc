// In a file of its own because Boost.Math is slow to compile.
#include "stats/student.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <limits>

#include "stats/summary.hpp"

namespace thermite::stats {

double student_threshold(std::size_t degrees_of_freedom, double alpha) {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const boost::math::students_t_distribution<double, InDoubles> t(static_cast<double>(degrees_of_freedom));
  return quantile(complement(t, alpha));
}

double student_reach(std::span<const double> values, double alpha) {
  if (values.size() < 2) return std::numeric_limits<double>::infinity();
  return student_threshold(values.size() - 1, alpha) * standard_deviation(values) /
         std::sqrt(static_cast<double>(values.size()));
}

}  // namespace thermite::stats
