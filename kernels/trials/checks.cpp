#include <cmath>

#include "reference/reference_device.hpp"
#include "trials/cases.hpp"

namespace thermite::kernels {
namespace {

double worst_error(const Columns& got, const Columns& expected) {
  double worst = 0;
  for (std::size_t column = 0; column < expected.size(); ++column) {
    double off = 0;
    double size = 0;
    for (std::size_t i = 0; i < expected[column].size(); ++i) {
      off += std::pow(static_cast<double>(got[column][i]) - expected[column][i], 2);
      size += std::pow(expected[column][i], 2);
    }
    const double error = off == 0 ? 0 : std::sqrt(off / size);
    if (std::isnan(error)) return INFINITY;
    worst = std::max(worst, error);
  }
  return worst;
}

}  // namespace

std::vector<KernelCheck> check_kernels(Device& device, std::string_view prefix, std::uint64_t seed) {
  const std::unique_ptr<Device> reference = open_reference_device();
  std::vector<KernelCheck> checks;
  for (const Kernel& kernel : find_kernels(prefix)) {
    KernelCheck check{.kernel = kernel.info.name, .bound = kernel.info.bound};
    for (Case& each : cases_of(kernel)) {
      const auto run_on = [&](Device& used, std::size_t batch) {
        Bench bench(used, seed * 1000 + check.cases);
        return each.run(bench, batch);
      };
      const Columns got = run_on(device, each.batch);
      double error = worst_error(got, run_on(*reference, each.batch));
      if (std::isfinite(error) && each.must_equal_single_columns && each.batch > 1 &&
          got != run_on(device, 1)) {
        error = INFINITY;
        each.name += ": it depends on the batch";
      }
      if (check.cases++ == 0 || error > check.error) {
        check.error = error;
        check.worst_case = each.name;
      }
    }
    checks.push_back(check);
  }
  return checks;
}

}  // namespace thermite::kernels
