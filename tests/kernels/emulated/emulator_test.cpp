// The emulator must catch what would go wrong on a GPU. These kernels have such faults on purpose.

#include <gtest/gtest.h>

#include <numeric>

#include "cuda/queue.hpp"
#include "cuda/simt.cuh"

namespace thermite::kernels::emulated {
namespace {

constexpr unsigned kThreads = 64;

class Emulator : public testing::TestWithParam<ThreadOrder> {
 protected:
  std::vector<float> run(void (*kernel)(float*), dim3 grid = 1, unsigned threads = kThreads) {
    std::vector<float> values(kThreads);
    std::iota(values.begin(), values.end(), 0.0F);
    const Buffer memory = queue.allocate(kThreads * sizeof(float));
    queue.upload(memory.get(), values.data(), kThreads * sizeof(float));
    queue.launch(kernel, grid, threads, static_cast<float*>(memory.get()));
    queue.download(values.data(), memory.get(), kThreads * sizeof(float));
    return values;
  }

  static std::string failure_of(const std::function<void()>& action) {
    try {
      action();
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "no failure";
  }

  Queue queue{add_gpu(GetParam(), 1 << 20)};
};

template <bool kHasBarrier>
__global__ void reverse(float* values) {
  auto& copy = shared_memory<float[kThreads]>();
  copy[threadIdx.x] = values[threadIdx.x];
  if (kHasBarrier) __syncthreads();
  values[threadIdx.x] = copy[kThreads - 1 - threadIdx.x];
}

TEST_P(Emulator, ShowsAMissingBarrier) {
  std::vector<float> reversed(kThreads);
  std::iota(reversed.rbegin(), reversed.rend(), 0.0F);
  EXPECT_EQ(run(reverse<true>), reversed);
  EXPECT_NE(run(reverse<false>), reversed);
}

TEST_P(Emulator, RunsThreadsInItsOrder) {
  const float last = run([](float* values) { values[0] = blockIdx.x * kThreads + threadIdx.x; }, 2)[0];
  EXPECT_EQ(last, GetParam() == ThreadOrder::ascending ? 2 * kThreads - 1 : 0);
}

TEST_P(Emulator, StopsAtABadAccess) {
  EXPECT_DEATH(run([](float* values) { values[threadIdx.x] = __ldg(values + threadIdx.x + 1); }),
               "heap-buffer-overflow");
  EXPECT_DEATH(run([](float*) { (shared_memory<float[kThreads]>() + 1)[threadIdx.x] = 1; }),
               "heap-buffer-overflow");
  EXPECT_DEATH(run([](float* values) { values[0] = load_four(values + 2).x; }), "misaligned");
}

TEST_P(Emulator, RefusesThreadsThatPartWays) {
  const auto skips_barrier = [](float*) {
    if (threadIdx.x < kWarp) __syncthreads();
  };
  const auto skips_shuffle = [](float* values) {
    if (threadIdx.x != 3) values[threadIdx.x] = lane_sum(1.0F);
  };
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "came to a barrier", failure_of([&] { run(skips_barrier); }));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "not all 32 lanes", failure_of([&] { run(skips_shuffle); }));
}

TEST_P(Emulator, EnforcesLaunchLimits) {
  const auto idle = [](float*) {};
  EXPECT_EQ(failure_of([&] { run(idle, dim3(1, 65535), 1); }), "no failure");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "beyond the limits",
                      failure_of([&] { run(idle, dim3(1, 65536), 1); }));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "beyond the limits", failure_of([&] { run(idle, 1, 1025); }));
}

TEST_P(Emulator, RefusesToAllocateOrWaitInACapture) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "capture",
                      failure_of([&] { queue.record([&] { queue.allocate(16); }); }));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "capture",
                      failure_of([&] { queue.record([&] { queue.wait(); }); }));
  EXPECT_EQ(run(reverse<true>).back(), 0);
}

TEST_P(Emulator, RefusesToCopyToAnotherGpu) {
  const Buffer foreign = Queue(add_gpu(GetParam(), 1 << 20)).allocate(4);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "invalid argument",
                      failure_of([&] { queue.upload(foreign.get(), "abc", 4); }));
}

INSTANTIATE_TEST_SUITE_P(Cuda, Emulator, testing::Values(ThreadOrder::ascending, ThreadOrder::descending),
                         [](const auto& order) { return order.index == 0 ? "Ascending" : "Descending"; });

}  // namespace
}  // namespace thermite::kernels::emulated
