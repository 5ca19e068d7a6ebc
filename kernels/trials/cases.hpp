#pragma once

#include "trials/catalogue.hpp"
#include "trials/operands.hpp"

namespace thermite::kernels {

using Columns = std::vector<std::vector<float>>;

// Run alike on a device and on the reference.
struct Case {
  std::string name;
  // Takes the columns `batch` at a time.
  std::function<Columns(Bench& bench, std::size_t batch)> run;
  std::size_t batch = 1;
  bool must_equal_single_columns = false;
};

std::vector<Case> cases_of(const Kernel& kernel);

}  // namespace thermite::kernels
