// The CUDA back end under the emulator, against the reference.

#include <gtest/gtest.h>

#include <cmath>

#include "cuda/emulator/emulator.hpp"
#include "cuda/gpus.hpp"
#include "reference/reference_device.hpp"
#include "thermite/trials.hpp"
#include "trials/operands.hpp"

namespace thermite::kernels {
namespace {

using Values = std::vector<float>;

double relative_error(const Values& got, const Values& expected) {
  double off = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    off += std::pow(got.at(i) - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return std::sqrt(off / size);
}

class EmulatedDevice : public testing::TestWithParam<ThreadOrder> {
 protected:
  double error_of(const std::function<Values(Bench&)>& work) {
    const std::unique_ptr<Device> reference = open_reference_device();
    Bench emulated(*device, 1);
    Bench plain(*reference, 1);
    return relative_error(work(emulated), work(plain));
  }

  const std::unique_ptr<Device> device = open_emulated_device(GetParam());
};

// GpuCheck does the same in ascending order.
TEST(Emulated, PassesTheChecksOfEveryKernelInDescendingOrder) {
  for (const KernelCheck& check : check_kernels(*open_emulated_device(ThreadOrder::descending), "", 2)) {
    EXPECT_LE(check.error, check.bound) << check.kernel << ": " << check.worst_case;
  }
}

// A small layer, whose operations each need more scratch than the one before.
Values decode_by_replay(Bench& bench, bool is_recorded) {
  constexpr std::size_t kWidth = 32;
  const CacheShape shape = {CacheType::f16, 1, kWidth, 300};
  std::int32_t* position = bench.put(std::vector<std::int32_t>{0});
  float* in = bench.normals(kWidth);
  float* hidden = bench.output(kWidth);
  float* out = bench.output(kWidth);
  const Multiply multiply = {.in = in, .products = {{bench.matrix(Type::q4_0, kWidth, kWidth), hidden}}};
  const Rope rope = {hidden, 1, 1, kWidth, kWidth, {}, 4, false, bench.normals(4), position};
  const Attention attention = {
      hidden, in, in, out, 1, 1, false, bench.zeros(bench.device.cache_bytes(shape)), shape, position};
  Replay step = [&] {
    bench.device.run(multiply);
    bench.device.run(rope);
    bench.device.run(attention);
  };
  const Values untouched = bench.read(out, kWidth);
  if (is_recorded) step = bench.device.record(step);
  EXPECT_EQ(bench.read(out, kWidth), untouched);

  // The scratch grows under the graph.
  bench.device.run(Multiply{.in = bench.normals(40 * kWidth),
                            .columns = 40,
                            .products = {{multiply.products[0].matrix, bench.output(40 * kWidth)}}});
  Values results;
  for (const std::int32_t at : {0, 1, 2, 127, 128, 299, 1}) {
    bench.device.upload(position, &at, sizeof at);
    bench.device.upload(in, bench.random.normals(kWidth).data(), kWidth * sizeof(float));
    step();
    std::ranges::copy(bench.read(out, kWidth), std::back_inserter(results));
  }
  return results;
}

TEST_P(EmulatedDevice, ReplaysAGraphAtAChangedPosition) {
  EXPECT_LT(error_of([](Bench& bench) { return decode_by_replay(bench, true); }), 2e-3);
  Bench recorded(*device, 2);
  Bench direct(*device, 2);
  EXPECT_EQ(decode_by_replay(recorded, true), decode_by_replay(direct, false));
}

// With this many heads there are fewer splits than chunks, so a block carries its softmax from one to the
// next.
TEST_P(EmulatedDevice, AttendsOverManyChunks) {
  const auto attend = [](Bench& bench) {
    constexpr std::size_t kHeads = 60;
    constexpr std::size_t kWidth = kHeads * 16;
    const CacheShape shape = {CacheType::f16, kHeads, 16, 700};
    Attention attention = {
        .heads = kHeads, .cache = bench.zeros(bench.device.cache_bytes(shape)), .shape = shape};
    Values results;
    for (const auto& [at, columns] : {std::pair{3, 2}, {130, 1}, {300, 9}, {520, 3}, {698, 2}}) {
      attention.columns = columns;
      attention.queries = bench.normals(columns * kWidth, 2);
      attention.keys = bench.normals(columns * kWidth);
      attention.values = bench.normals(columns * kWidth);
      attention.out = bench.output(columns * kWidth);
      attention.position = bench.position(at);
      bench.device.run(attention);
      std::ranges::copy(bench.read(attention.out, columns * kWidth), std::back_inserter(results));
    }
    return results;
  };
  EXPECT_LT(error_of(attend), 2e-3);
}

// Without the marks that the checks put after an output, so that AddressSanitizer sees a stray read of it
// too.
Values multiply(Bench& bench, Type type, std::size_t rows, std::size_t width, std::size_t columns) {
  Values results = bench.random.normals(rows * columns);
  float* out = bench.put(results);
  bench.device.run(Multiply{.in = bench.normals(width * columns),
                            .columns = columns,
                            .products = {{bench.matrix(type, rows, width), out}},
                            .combine = Multiply::Combine::add});
  bench.device.download(results.data(), out, results.size() * sizeof(float));
  return results;
}

TEST_P(EmulatedDevice, MultipliesAtEveryBatchSize) {
  for (const Type type : {Type::f32, Type::bf16, Type::q6_k, Type::iq2_xs}) {
    for (const std::size_t columns : {1, 2, 3, 4, 5, 8, 9, 65}) {
      EXPECT_LT(error_of([&](Bench& bench) { return multiply(bench, type, 19, 1280, columns); }), 2e-3)
          << info(type).name << " x " << columns;
    }
  }
}

TEST_P(EmulatedDevice, MultipliesMoreTilesThanAGridIsHigh) {
  EXPECT_LT(error_of([](Bench& bench) { return multiply(bench, Type::f32, 4 * 65536 + 1, 1, 1); }), 1e-6);
}

TEST_P(EmulatedDevice, SamplesAmongLogitsThatAreNotFinite) {
  Bench bench(*device, 1);
  const auto pick = [&](const Values& logits, const Sampling& sampling) {
    Token token = -1;
    Token* out = bench.put(std::vector{token});
    device->run(Sample{bench.put(logits), out, 1, logits.size(), sampling, bench.position(0)});
    device->download(&token, out, sizeof token);
    return token;
  };
  for (const Sampling& sampling :
       {Sampling{}, Sampling{1, 0, 1}, Sampling{1, 3, 0.5F}, Sampling{1e-30F, 0, 0}}) {
    EXPECT_EQ(pick({NAN, NAN, NAN, NAN}, sampling), 0);
    EXPECT_EQ(pick({NAN, -INFINITY, NAN, NAN}, sampling), 1);
    EXPECT_EQ(pick({NAN, -INFINITY, -3e38F, NAN}, sampling), 2);
    EXPECT_EQ(pick({NAN, 1, 2, INFINITY}, sampling), 3);
  }
}

TEST_P(EmulatedDevice, StreamsWithinItsMemory) {
  for (const std::size_t bytes : {1, 16, 32768, 100'003}) {
    const Buffer memory = device->allocate(bytes);
    device->stream(memory.get(), bytes);
    EXPECT_DEATH(device->stream(memory.get(), bytes + 1), "heap-buffer-overflow");
  }
}

TEST_P(EmulatedDevice, SaysWhenItIsFull) {
  const std::uint64_t before = device->free_bytes();
  EXPECT_THROW(device->allocate(before + 1), Error);
  EXPECT_THROW(device->load({Type::q6_k, 4 * 248320, 8 * 5120, nullptr}), Error);
  EXPECT_EQ(device->free_bytes(), before);
}

TEST_P(EmulatedDevice, HoldsWeightsInTheBytesOfTheirFile) {
  for (const Type type : kTypes) {
    Bench bench(*device, 1);
    const std::uint64_t before = device->free_bytes();
    bench.matrix(type, 32, 512);
    EXPECT_EQ(before - device->free_bytes(), (Tensor{type, 32, 512}.bytes())) << info(type).name;
  }
}

INSTANTIATE_TEST_SUITE_P(Cuda, EmulatedDevice,
                         testing::Values(ThreadOrder::ascending, ThreadOrder::descending),
                         [](const auto& order) { return order.index == 0 ? "Ascending" : "Descending"; });

// The real back end, in the same program.
TEST(Cuda, NamesTheCauseWhenAGpuCannotBeOpened) {
  try {
    open_cuda_device(1000);
    FAIL();
  } catch (const Error& error) {
    const std::string message = error.what();
    EXPECT_TRUE(message.starts_with("cannot open cuda:1000: ")) << message;
    const auto says = [&](const char* words) { return message.find(words) != std::string::npos; };
    EXPECT_TRUE(says("no CUDA code") || says("NVIDIA driver") || says("number of GPUs")) << message;
  }
}

}  // namespace
}  // namespace thermite::kernels
