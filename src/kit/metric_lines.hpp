#pragma once

// Lines of the form `METRIC name=value`.

#include <map>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "kit/manifest.hpp"

namespace thermite::kit {

// The message follows a subject: "printed METRIC time twice".
class BadMetric : public Error {
 public:
  using Error::Error;
};

// The value of each of `metrics` that comes `from` this source. Each must be printed exactly once, unless it
// has another format.
std::map<std::string, double> read_metric_lines(std::string_view text, const std::vector<Metric>& metrics,
                                                Metric::From from);

std::string without_metric_lines(std::string_view text);

}  // namespace thermite::kit
