#pragma once

// The keys that say what a kit is judged on.

#include "kit/manifest.hpp"
#include "kit/table_reader.hpp"

namespace thermite::kit {

void read_device(const TableReader& table, Measure& measure);
void refuse_choice_of_gpus(const TableReader& environment, const Measure& measure);

}  // namespace thermite::kit
