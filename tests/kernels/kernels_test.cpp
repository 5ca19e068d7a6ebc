#include <gtest/gtest.h>

#include <atomic>
#include <bit>
#include <cmath>

#include "cpu/thread_pool.hpp"
#include "format/half.hpp"
#include "reference/reference_device.hpp"
#include "spoiled_device.hpp"
#include "thermite/trials.hpp"
#include "trials/operands.hpp"

namespace thermite::kernels::testing {
namespace {

class EveryKernel : public ::testing::TestWithParam<const char*> {};

TEST_P(EveryKernel, MatchesTheReference) {
  std::unique_ptr<Device> device;
  try {
    device = open_device(GetParam(), 3);
  } catch (const Error& absent) {
    GTEST_SKIP() << absent.what();
  }
  for (const std::uint64_t seed : {1, 2}) {
    const std::vector<KernelCheck> checks = check_kernels(*device, "", seed);
    EXPECT_EQ(checks.size(), list_kernels().size());
    for (const KernelCheck& check : checks)
      EXPECT_LE(check.error, check.bound) << check.kernel << ": " << check.worst_case;
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, EveryKernel,
                         ::testing::Values("cpu:avx512vbmi", "cpu:avx512", "cpu:avx2", "cpu:generic",
                                           "cuda"));

TEST(Kernels, TheCheckCatchesASlightErrorANanAStrayWriteAndADependenceOnTheBatch) {
  const std::function<void(float*, std::size_t, std::size_t)> spoilers[] = {
      [](float* out, std::size_t count, std::size_t) {
        std::for_each_n(out, count, [](float& value) { value *= 1.003F; });
      },
      [](float* out, std::size_t, std::size_t) { out[0] = NAN; },
      [](float* out, std::size_t count, std::size_t) { out[count] = 0; },
      [](float* out, std::size_t, std::size_t columns) { out[0] *= columns > 1 ? 1.000001F : 1; }};
  for (const auto& spoil : spoilers) {
    SpoiledDevice device;
    EXPECT_TRUE(check_kernels(device, "gemv/Q4_0").front().passed());
    device.after_multiply = [&](const Multiply& op) {
      spoil(op.products[0].out, op.columns * op.products[0].matrix->rows, op.columns);
    };
    EXPECT_FALSE(check_kernels(device, "gemv/Q4_0").front().passed());
  }
}

TEST(Kernels, SamplingFollowsTheSoftmaxOfWhatIsKept) {
  const std::unique_ptr<Device> device = open_device("cpu", 1);
  Bench bench(*device, 1);
  const float* logits =
      bench.put(std::vector<float>{2 * std::log(1.0F), 2 * std::log(3.0F), -1, 2 * std::log(6.0F)});
  Token* out = bench.put(std::vector<Token>(1));
  int counts[4] = {};
  for (int position = 0; position < 10'000; ++position) {
    device->run(Sample{logits, out, 1, 4, {.temperature = 2, .top_k = 3}, bench.position(position)});
    ++counts[*out];
  }
  EXPECT_NEAR(counts[0], 1000, 120);
  EXPECT_NEAR(counts[1], 3000, 180);
  EXPECT_EQ(counts[2], 0);
}

TEST(Kernels, HalvesComeBackAsTheyWereAndTiesRoundToEven) {
  for (Half half = 0; half < 0x7bff; ++half) {
    ASSERT_EQ(to_half(to_float(half)), half);
    ASSERT_EQ(to_half(-(to_float(half) + to_float(half + 1)) / 2), 0x8000 + half + half % 2);
  }
  EXPECT_EQ(to_float(0x3c00), 1);
  EXPECT_EQ(to_float(to_half(65520)), INFINITY);
  EXPECT_TRUE(std::isnan(to_float(to_half(NAN))));
}

TEST(Kernels, ThePoolRunsEachTaskOnceAlsoAfterItsThreadsSlept) {
  ThreadPool pool(4);
  Random random(3);
  for (int step = 0; step < 3000; ++step) {
    if (step % 1000 == 999) std::this_thread::sleep_for(std::chrono::milliseconds(30));
    std::vector<int> runs(random.bits() % 12);
    pool.for_each(runs.size(), [&](std::size_t task, std::size_t) { ++runs[task]; });
    ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
  }
}

TEST(Kernels, AnUnknownDeviceOrKernelIsNamed) {
  for (const char* id : {"tpu", "cpu:sse9", "cuda:x", "cuda:-1", "cuda:", "cuda:99"})
    EXPECT_THROW(open_device(id), Error) << id;
  EXPECT_THROW(check_kernels(*open_reference_device(), "gemv/Q9"), Error);
  EXPECT_EQ(list_devices().front().id, "cpu");
}

}  // namespace
}  // namespace thermite::kernels::testing
