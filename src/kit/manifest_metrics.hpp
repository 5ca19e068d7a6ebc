#pragma once

#include "kit/manifest.hpp"
#include "kit/table_reader.hpp"

namespace thermite::kit {

// One [[metric]] table. `measure` decides which sources exist.
Metric read_metric(const TableReader& table, const Measure& measure);

}  // namespace thermite::kit
