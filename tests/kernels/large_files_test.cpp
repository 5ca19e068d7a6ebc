// What large models need: split files, a forecast of their memory, and an original that is never loaded
// whole.

#include <fstream>
#include <numeric>

#include "format/gguf.hpp"
#include "format/random_tensor.hpp"
#include "refusals.hpp"
#include "spoiled_device.hpp"
#include "thermite/model.hpp"
#include "tiny_model.hpp"

namespace thermite::kernels::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMiB = 1 << 20;
constexpr std::uint64_t kP100 = 16'269 * kMiB;
constexpr SessionOptions kLong{32'768, CacheType::q8};

std::string header_of(const std::string& mix) {
  return random_model("qwen35", k27B, published_mix(mix)).bytes(ModelFile::Form::header);
}

TEST(Fit, ThePublishedMixesOfThe27BFitAP100WithALongContext) {
  for (const auto& [mix, gigabytes] : {std::pair{"UD-Q3_K_XL", 13.1}, {"UD-IQ4_XS", 14.3}, {"Q4_0", 16.1}}) {
    const TemporaryFile file(header_of(mix));
    const Gguf header(file.path, Gguf::Extent::header);
    double bytes = 0;
    for (const std::string_view name : header.tensor_names())
      bytes += static_cast<double>(header.tensor(name).bytes());
    EXPECT_EQ(header.tensor_names().size(), 866);
    EXPECT_NEAR(bytes / 1e9, gigabytes, 0.06) << mix;

    const Fit found = fit(file.path, {&kP100, 1}, kLong);
    EXPECT_TRUE(found.fits) << mix;
    EXPECT_GT(found.bytes, bytes)
        << "the cache outweighs the embedding and the block for drafts, which stay behind";
    EXPECT_FALSE(fit(file.path, {&kP100, 1}, {131'072, CacheType::f16}).fits) << mix;
    EXPECT_SAYS(refusal_of([&] { fit(file.path, {&kP100, 1}, {300'000}); }), "the model's context of 262144");
    const Fit drafting = fit(file.path, {&kP100, 1}, {kLong.context, kLong.cache, true});
    EXPECT_GT(drafting.bytes, found.bytes + 250 * kMiB);
    std::printf("%s: %.2f GB, needs %lu MiB, and %lu MiB with drafts\n", mix, bytes / 1e9, found.bytes / kMiB,
                drafting.bytes / kMiB);
  }
}

TEST(Fit, UnlikeDevicesAreFilledAlikeAndMoreMemoryNeverFitsWorse) {
  const TemporaryFile file(header_of("Q4_0"));
  const Fit two = fit(file.path, std::vector{kP100, 8192 * kMiB}, kLong);
  EXPECT_TRUE(two.fits);
  EXPECT_NEAR(static_cast<double>(two.devices[0].bytes) / static_cast<double>(two.devices[1].bytes), 2, 0.1);

  Random random(3);
  int fitting = 0;
  for (int round = 0; round < 12; ++round) {
    std::vector<std::uint64_t> sizes(2 + round % 3);
    for (std::uint64_t& size : sizes) size = random.bits() % (34'000 * kMiB / sizes.size());
    const Fit found = fit(file.path, sizes, kLong);
    std::size_t layers = 0;
    for (const Fit::Part& part : found.devices) layers += part.layers;
    EXPECT_EQ(layers, 64);
    const std::uint64_t total = std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0});
    EXPECT_TRUE(found.fits ? total > 16'000 * kMiB : total < 19'000 * kMiB) << total / kMiB;
    sizes[round % sizes.size()] += 500 * kMiB;
    EXPECT_TRUE(!found.fits || fit(file.path, sizes, kLong).fits);
    fitting += found.fits ? 1 : 0;
  }
  EXPECT_TRUE(fitting > 0 && fitting < 12);
}

TEST(Fit, AMissingTensorIsNamedBeforeAnyIsLoaded) {
  ModelFile model = random_model("qwen35moe", {.has_drafts = true}, in_turn({Type::q4_0}));
  model.tensors.erase("blk.4.nextn.hnorm.weight");
  SpoiledDevice device;
  EXPECT_SAYS(refusal_of([&] { Model(TemporaryFile(model).path, {&device}, {.drafts = true}); }),
              "lacks the tensor \"blk.4.nextn.hnorm.weight\"");
  model.tensors.erase("blk.3.ffn_down_shexp.weight");
  const TemporaryFile file(model);
  EXPECT_SAYS(refusal_of([&] { Model(file.path, device); }), "lacks the tensor \"blk.3.ffn_down_shexp");
  EXPECT_SAYS(refusal_of([&] { fit(file.path, {&kP100, 1}, {}); }),
              "lacks the tensor \"blk.3.ffn_down_shexp");
  EXPECT_EQ(device.loads, 0);
}

TEST(SplitFile, EachFaultOfAPartIsNamed) {
  const ModelFile whole = tiny_model("qwen3", {Type::q4_0});
  std::vector<ModelFile> sound(3);
  sound[0].keys = whole.keys;
  std::uint32_t tensors = 0;
  for (const auto& tensor : whole.tensors) sound[1 + tensors++ % 2].tensors.insert(tensor);
  for (std::uint32_t index = 0; index < 3; ++index)
    sound[index].keys.insert({{"split.no", index}, {"split.count", 3U}, {"split.tensors.count", tensors}});

  const TemporaryFile stem("");
  const auto name_of = [&](std::size_t part) {
    return stem.path.native() + "-0000" + std::to_string(part) + "-of-00003.gguf";
  };
  using Parts = std::vector<ModelFile>;
  const std::pair<std::string, std::function<void(Parts&)>> faults[] = {
      {"it was accepted", [](Parts&) {}},
      {"part 3 of 3, " + name_of(3) + ": No such file", [](Parts& parts) { parts.pop_back(); }},
      {"the number of another part", [](Parts& parts) { std::swap(parts[1], parts[2]); }},
      {"give the first, whose name ends in -00001-of-00003.gguf", [](Parts& parts) { parts[0] = parts[1]; }},
      {"an earlier part has the tensor", [](Parts& parts) { parts[2].tensors = parts[1].tensors; }},
      {"do not belong together", [](Parts& parts) { parts[1].tensors.erase(parts[1].tensors.begin()); }},
      {name_of(2) + ": it is cut short",
       [](Parts& parts) { parts[1].tensors.rbegin()->second.data.clear(); }}};
  for (const auto& [words, spoil] : faults) {
    Parts parts = sound;
    spoil(parts);
    for (std::size_t i = 0; i < parts.size(); ++i) std::ofstream(name_of(i + 1)) << parts[i].bytes();
    SpoiledDevice device;
    EXPECT_SAYS(refusal_of([&] { Model(name_of(1), device); }), words);
    EXPECT_EQ(device.loads > 0, words == "it was accepted");
    for (std::size_t i = 0; i < parts.size(); ++i) fs::remove(name_of(i + 1));
  }
}

class Original : public ::testing::Test {
 protected:
  Original() {
    Random random(6);
    for (Token& token : tokens_) token = static_cast<Token>(random.bits() % 600);
  }

  // The original has other weights in one matrix.
  static ModelFile changed(ModelFile model) {
    model.tensors["blk.1.ffn_up.weight"] = model.tensors["blk.2.ffn_up.weight"];
    return model;
  }

  const ModelFile contents_ = tiny_model("qwen35", {Type::bf16});
  const TemporaryFile file_{contents_};
  const TemporaryFile original_{changed(contents_)};
  const std::unique_ptr<Device> device_ = open_device("cpu", 2);
  const Model model_{file_.path, *device_};
  std::vector<Token> tokens_ = std::vector<Token>(700);
};

TEST_F(Original, ReadByLayersOrSavedGivesTheDivergenceOfTheLoadedOne) {
  const Divergence loaded = compare(model_, Model(original_.path, *device_), tokens_);
  ASSERT_GT(loaded.mean_kl, 0.01);
  const OriginalReading reading{original_.path, device_.get(), tokens_};
  const TemporaryFile saved("");
  fs::remove(saved.path);
  EXPECT_EQ(save_logits(reading, saved.path), 700);
  for (const Comparison& found : {compare(model_, reading), compare_with_saved(model_, saved.path)}) {
    EXPECT_EQ(found.whole.tokens, 700);
    EXPECT_EQ(found.quarters[3].tokens, 128);
    EXPECT_NEAR(found.whole.mean_kl, loaded.mean_kl, 1e-3 * loaded.mean_kl);
    EXPECT_NEAR(found.whole.same_top, loaded.same_top, 0.005);
  }
}

TEST_F(Original, ALongContextIsScoredThroughoutAndAFaultyFileIsRefused) {
  const OriginalReading reading{file_.path, device_.get(), tokens_, 4096, 60};
  const TemporaryFile saved("");
  EXPECT_SAYS(refusal_of([&] { save_logits(reading, original_.path); }), "is not a file of logits");
  EXPECT_SAYS(refusal_of([&] { save_logits(reading, saved.path / "below"); }), "cannot write");
  fs::remove(saved.path);
  save_logits({file_.path, device_.get(), std::span(tokens_).first(3)}, saved.path);
  EXPECT_EQ(save_logits(reading, saved.path), 60);
  EXPECT_EQ(saved_context(saved.path), 700);
  const Comparison itself = compare_with_saved(model_, saved.path);
  EXPECT_EQ(itself.quarters[3].tokens, 20);
  EXPECT_LT(itself.whole.mean_kl, 1e-4);
  EXPECT_GT(compare_with_saved(model_, saved.path, CacheType::q8).whole.mean_kl, itself.whole.mean_kl);

  EXPECT_SAYS(refusal_of([&] { compare_with_saved(model_, file_.path); }), "did not write it");
  fs::resize_file(saved.path, fs::file_size(saved.path) - 1);
  EXPECT_SAYS(refusal_of([&] { compare_with_saved(model_, saved.path); }), "cut short");
}

}  // namespace
}  // namespace thermite::kernels::testing
