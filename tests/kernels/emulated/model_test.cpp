// Whole models through the CUDA back end, under the emulator.

#include "thermite/model.hpp"

#include <gtest/gtest.h>

#include "batch_trial.hpp"
#include "cuda/emulator/emulator.hpp"
#include "tiny_model.hpp"

namespace thermite::kernels::testing {
namespace {

class EmulatedModel : public ::testing::TestWithParam<const char*> {
 protected:
  std::vector<Token> prompt(std::size_t count) const {
    std::vector<Token> tokens = model_.encode(kTinyText);
    tokens.resize(count);
    return tokens;
  }

  // Over a prefill, single tokens and a small batch.
  double divergence_from_reference(const TemporaryFile& file) const {
    const std::unique_ptr<Device> reference = open_device("reference");
    const Model exact(file.path, *reference);
    const std::vector<Token> tokens = prompt(16);
    std::vector<std::vector<float>> expected;
    Session(exact, {200}).read(tokens, [&](std::span<const float> logits) {
      expected.emplace_back(logits.begin(), logits.end());
    });

    const Model emulated(file.path, *device_);
    Session session(emulated, {200});
    Divergence apart;
    for (const std::size_t count : {10, 1, 1, 4}) {
      session.read(std::span(tokens).subspan(session.size(), count),
                   [&](std::span<const float> logits) { apart.add(logits, expected.at(apart.tokens)); });
    }
    EXPECT_EQ(apart.tokens, tokens.size());
    return apart.mean_kl;
  }

  TemporaryFile file_{tiny_model(GetParam(), all_types())};
  std::unique_ptr<Device> device_ = open_emulated_device();
  Model model_{file_.path, *device_};
};

TEST_P(EmulatedModel, AgreesWithTheReference) {
  // A random model magnifies the rounding of half2. With F32 weights, only that of the cache is left.
  EXPECT_LT(divergence_from_reference(file_), 2e-4);
  EXPECT_LT(divergence_from_reference(TemporaryFile(tiny_model(GetParam(), {Type::f32}))), 1e-5);
}

INSTANTIATE_TEST_SUITE_P(Cuda, EmulatedModel, ::testing::Values("qwen2", "qwen35"),
                         [](const auto& architecture) { return architecture.param; });

TEST(Emulated, TextsOfABatchGetTheBitsThatEachWouldAlone) {
  const TemporaryFile file(
      random_model("qwen35", {.layers = 2, .attention_interval = 2}, in_turn({Type::q4_0})));
  const std::unique_ptr<Device> device = open_emulated_device();
  const BatchTrial trial = try_batch(Model(file.path, *device), 3, 4);
  EXPECT_EQ(trial.wrong, 0);
  EXPECT_GT(trial.compared, 5);
}

// The number depends on the layers and their types, and not on their sizes.
TEST(Emulated, ATokenOfThe27BTakesAtMost450Launches) {
  const TemporaryFile file(random_model("qwen35",
                                        {.layers = k27B.layers,
                                         .hidden = 256,
                                         .heads = 1,
                                         .cache_heads = 1,
                                         .head_size = 256,
                                         .key_heads = 1,
                                         .value_heads = 2,
                                         .delta_size = 128},
                                        published_mix("UD-Q3_K_XL")));
  const std::unique_ptr<Device> device = open_emulated_device();
  const Model model(file.path, *device);
  Session session(model, {1024});
  const std::size_t before = count_emulated_launches();
  session.read(std::vector<Token>{1});
  const std::size_t launches = count_emulated_launches() - before;
  std::printf("%zu launches\n", launches);
  EXPECT_LE(launches, 450);
  EXPECT_GT(launches, 5 * k27B.layers);
}

TEST(Emulated, GpusOfUnlikeSizesTakeWhatFitPredicts) {
  for (const char* architecture : {"qwen35", "qwen3moe"}) {
    const bool is_dense = architecture == std::string("qwen35");
    const TemporaryFile file(random_model(architecture,
                                          {.layers = is_dense ? 4U : 2U, .has_drafts = is_dense},
                                          in_turn({Type::iq4_xs, Type::q4_1, Type::iq2_xxs})));
    const SessionOptions options{20, CacheType::q8, is_dense};
    const std::vector<std::uint64_t> sizes =
        is_dense ? std::vector<std::uint64_t>{3 << 20, 5 << 20} : std::vector<std::uint64_t>{9 << 20};
    const Fit predicted = fit(file.path, sizes, options);
    std::vector<std::unique_ptr<Device>> owned;
    std::vector<Device*> devices;
    std::vector<std::uint64_t> before;
    for (const std::uint64_t size : sizes) {
      devices.push_back(owned.emplace_back(open_emulated_device(ThreadOrder::ascending, size)).get());
      before.push_back(devices.back()->free_bytes());
    }
    const Model model(file.path, devices, options);
    Session session(model, options);
    session.read(std::vector<Token>(20, 1));
    session.clear();
    session.try_out(std::vector<Token>(kSmallBatch, 1));
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const auto taken = static_cast<double>(before[i] - devices[i]->free_bytes());
      std::printf("%s, %zu layers: predicted %lu bytes, took %.0f\n", architecture,
                  predicted.devices[i].layers, predicted.devices[i].bytes, taken);
      EXPECT_GT(predicted.devices[i].layers, 0);
      EXPECT_GE(static_cast<double>(predicted.devices[i].bytes), taken);
      EXPECT_LE(static_cast<double>(predicted.devices[i].bytes), 1.02 * taken);
    }
  }
}

}  // namespace
}  // namespace thermite::kernels::testing
