#include <gtest/gtest.h>

#include "cuda/emulator/emulator.hpp"
#include "thermite/trials.hpp"

namespace thermite::kernels {
namespace {

class EmulatedKernels : public testing::TestWithParam<ThreadOrder> {};

TEST_P(EmulatedKernels, MatchTheReference) {
  for (const KernelCheck& check : check_kernels(*open_emulated_device(GetParam()))) {
    std::printf("%-16s %.1e of %.0e in %zu cases\n", check.kernel.c_str(), check.error, check.bound,
                check.cases);
    EXPECT_TRUE(check.passed()) << check.kernel << ": " << check.worst_case;
  }
}

INSTANTIATE_TEST_SUITE_P(Cuda, EmulatedKernels,
                         testing::Values(ThreadOrder::ascending, ThreadOrder::descending),
                         [](const auto& order) { return order.index == 0 ? "Ascending" : "Descending"; });

}  // namespace
}  // namespace thermite::kernels
