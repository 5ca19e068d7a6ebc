// Whole models through the CUDA back end, under the emulator.

#include "thermite/model.hpp"

#include <gtest/gtest.h>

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

  TemporaryFile file_{tiny_model(GetParam(), {std::begin(kTypes), std::end(kTypes)})};
  std::unique_ptr<Device> device_ = open_emulated_device();
  Model model_{file_.path, *device_};
};

TEST_P(EmulatedModel, AgreesWithTheReference) {
  // A random model magnifies the rounding of half2. With F32 weights, only that of the cache is left.
  EXPECT_LT(divergence_from_reference(file_), 2e-4);
  EXPECT_LT(divergence_from_reference(TemporaryFile(tiny_model(GetParam(), {Type::f32}))), 1e-5);
}

TEST_P(EmulatedModel, SpeculationGivesTheTokensOfPlainDecoding) {
  GenerateOptions options{
      .tokens = 8, .sampling = {1.5F, 50, 0.95F, 4}, .cache = CacheType::q8, .stops_at_end = false};
  const Generation plain = generate(model_, prompt(3), options);
  options.drafts = 4;
  options.drafter = &model_;
  const Generation drafted = generate(model_, prompt(3), options);
  EXPECT_EQ(drafted.tokens, plain.tokens);
  EXPECT_GT(drafted.accepted, 0);
}

INSTANTIATE_TEST_SUITE_P(Cuda, EmulatedModel, ::testing::ValuesIn(kArchitectures),
                         [](const auto& architecture) { return architecture.param; });

}  // namespace
}  // namespace thermite::kernels::testing
