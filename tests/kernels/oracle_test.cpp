// Against llama.cpp, which shares no code with us.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <fstream>
#include <set>

#include "format/codebooks.hpp"
#include "format/gguf.hpp"
#include "format/random_tensor.hpp"
#include "llama_oracle.hpp"
#include "thermite/model.hpp"
#include "tiny_model.hpp"

namespace thermite::kernels::testing {
namespace {

Logits our_logits(const std::filesystem::path& file, const std::string& id, std::span<const Token> tokens,
                  std::size_t at_once) {
  const std::unique_ptr<Device> device = open_device(id);
  const Model model(file, *device);
  Session session(model, {tokens.size()});
  Logits all;
  for (std::size_t at = 0; at < tokens.size(); at += at_once)
    session.read(tokens.subspan(at, at_once),
                 [&](std::span<const float> logits) { all.emplace_back(logits.begin(), logits.end()); });
  return all;
}

Divergence divergence_of(const Logits& got, const Logits& original) {
  Divergence divergence;
  for (std::size_t at = 0; at < original.size(); ++at) divergence.add(got.at(at), original[at]);
  return divergence;
}

// Shuffled scraps of the text and of awkward things.
void expect_same_tokens(const std::filesystem::path& file) {
  const Llama llama(file);
  const std::unique_ptr<Device> device = open_device("reference");
  const Model model(file, *device);
  std::vector<std::string> scraps{"<|im_end|>", "<think>", "<|im_",  "  ", "   ", "\n\n", "'ll",
                                  "'S",         "\u00a0",  "\u3000", "²",  "٣",   "0000", " "};
  for (const char* at = kTinyText; *at != 0; ++at) {
    const char* end = at + 1;
    for (int characters = 0; *end != 0 && ((*end & 0xc0) == 0x80 || ++characters < 5);) ++end;
    if ((*at & 0xc0) != 0x80) scraps.emplace_back(at, end);
  }
  Random random(9);
  ASSERT_EQ(model.encode(kTinyText), llama.encode(kTinyText));
  for (int round = 0; round < 400; ++round) {
    std::string text;
    for (int i = 0; i < round % 9; ++i) text += scraps[random.bits() % (i % 2 == 0 ? scraps.size() : 14)];
    ASSERT_EQ(model.encode(text), llama.encode(text)) << '"' << text << '"';
  }
}

TEST(Oracle, DequantisationIsTheSameBitForBit) {
  Random random(1);
  constexpr std::size_t kRows = 256;
  constexpr std::size_t kWidth = 1024;
  for (const Type ours : kTypes) {
    if (ours == Type::f32) continue;
    const auto type = static_cast<ggml_type>(info(ours).number);
    EXPECT_STRCASEEQ(ggml_type_name(type), std::string(info(ours).name).c_str());
    // Random bytes, which use every entry of a codebook. The first rows are quantised by ggml, unless it
    // would first spend seconds on a codebook.
    std::vector<std::byte> data(kRows * ggml_row_size(type, kWidth));
    for (std::byte& byte : data) byte = static_cast<std::byte>(random.bits());
    if (codebook(ours).empty())
      ggml_quantize_chunk(type, random.normals(16 * kWidth).data(), data.data(), 0, 16, kWidth, nullptr);
    std::vector<float> expected(kRows * kWidth);
    ggml_get_type_traits(type)->to_float(data.data(), expected.data(), kRows * kWidth);

    const TemporaryFile file(ModelFile{.tensors = {{"t", {type, kRows, kWidth, data}}}});
    const Gguf gguf(file.path);
    const Tensor tensor = gguf.tensor("t");
    std::vector<float> got(expected.size());
    dequantise(tensor.type, tensor.data, got);
    for (std::size_t i = 0; i < got.size(); ++i) {
      ASSERT_TRUE(std::isnan(expected[i]) ? std::isnan(got[i])
                                          : std::bit_cast<int>(got[i]) == std::bit_cast<int>(expected[i]))
          << ggml_type_name(type) << " at " << i << ": " << got[i] << " and " << expected[i];
    }
  }
}

TEST(Oracle, BytePairsGiveTheSameTokensInEachFamily) {
  ModelFile model = tiny_model("qwen2", {Type::q4_0});
  for (const char* family :
       {"default", "gpt-2", "smollm", "starcoder", "llama-bpe", "qwen2", "deepseek-r1-qwen", "qwen35"}) {
    SCOPED_TRACE(family);
    model.keys["tokenizer.ggml.pre"] = family;
    expect_same_tokens(TemporaryFile(model).path);
  }
}

TEST(Oracle, SentencePiecesGiveTheSameTokens) {
  std::vector<std::string> tokens{"<unk>", "<s>", "</s>", "<think>"};
  std::vector<std::int32_t> kinds{2, 3, 3, 4};
  for (int byte = 0; byte < 256; ++byte)
    tokens.push_back(std::string("<0x") + "0123456789ABCDEF"[byte / 16] + "0123456789ABCDEF"[byte % 16] +
                     ">");
  kinds.resize(tokens.size(), 6);
  std::set<std::string> pieces;
  for (std::size_t length = 1; tokens.size() + pieces.size() < 603; ++length) {
    for (std::size_t at = 0; at < 64 && tokens.size() + pieces.size() < 603; ++at) {
      std::string piece;
      for (const char c : std::string(kTinyText + at, length))
        piece += c == ' ' ? "\u2581" : std::string(1, c);
      pieces.insert(piece);
    }
  }
  tokens.insert(tokens.end(), pieces.begin(), pieces.end());
  kinds.resize(tokens.size(), 1);
  ModelFile model = tiny_model("llama", {Type::q4_0});
  std::erase_if(model.keys, [](const auto& key) { return key.first.starts_with("tokenizer."); });
  model.keys.insert({{"tokenizer.ggml.model", "llama"},
                     {"tokenizer.ggml.tokens", tokens},
                     {"tokenizer.ggml.token_type", kinds},
                     {"tokenizer.ggml.scores", Random(1).normals(tokens.size())}});
  const TemporaryFile file(model);
  expect_same_tokens(file.path);
  const std::unique_ptr<Device> device = open_device("reference");
  const Model ours(file.path, *device);
  EXPECT_EQ(ours.decode(ours.encode(kTinyText)), std::string(" ") + kTinyText);
}

// llama.cpp reads the F32 expansion, because on quantised weights it rounds its activations to 8 bits.
TEST(Oracle, EachArchitectureGivesTheSameLogits) {
  const std::vector<Type> types = all_types();
  for (const char* architecture : kArchitectures) {
    const TemporaryFile file(tiny_model(architecture, types));
    const TemporaryFile expansion(tiny_model(architecture, types, true));
    const Llama llama(expansion.path);
    std::vector<Token> tokens = llama.encode(kTinyText);
    tokens.resize(48);
    const Logits expected = llama.logits(tokens, 48);
    for (const auto& [device, at_once] : {std::pair<std::string, int>{"reference", 48},
                                          {list_devices().back().id, 48},
                                          {list_devices().back().id, 1}}) {
      const double error = relative_error(our_logits(file.path, device, tokens, at_once), expected);
      EXPECT_LT(error, 1e-2) << architecture << " on " << device;
      std::printf("%s on %s, %d at once: %.1e\n", architecture, device.c_str(), at_once, error);
    }
  }
}

TEST(Oracle, ExpertsAndDraftsAgreeOnOneDeviceAndOnTwo) {
  const std::unique_ptr<Device> first = open_device(list_devices().back().id);
  const std::unique_ptr<Device> second = open_device("cpu", 1);
  for (const char* architecture : {"qwen3moe", "qwen35", "qwen35moe"}) {
    const Expected expected(architecture, 30);
    expected.check({first.get()});
    expected.check({first.get(), second.get()});
  }
}

TEST(Oracle, AFileThatItSplitGivesTheSameLogits) {
  const TemporaryFile file(tiny_model("qwen35moe", all_types()));
  const std::string stem = file.path;
  const std::string command = TOOLS_FOLDER "/llama/bin/llama-gguf-split --split-max-tensors 30 " + stem +
                              " " + stem + " >/dev/null 2>&1";
  ASSERT_EQ(std::system(command.c_str()), 0);
  const std::vector<Token> tokens{1, 2, 3};
  EXPECT_EQ(our_logits(stem + "-00001-of-00003.gguf", "cpu", tokens, 3),
            our_logits(file.path, "cpu", tokens, 3));
  for (const char* part : {"1", "2", "3"}) std::filesystem::remove(stem + "-0000" + part + "-of-00003.gguf");
}

TEST(Oracle, ATrainedModelAnswersAndIsAsFaithfulAsInLlamaCpp) {
  const std::filesystem::path models = TOOLS_FOLDER "/models";
  if (!exists(models / "small-Q4_0.gguf")) GTEST_SKIP() << "scripts/setup-kernels --model fetches the model";
  expect_same_tokens(models / "small-Q4_0.gguf");
  const std::string device = list_devices().back().id;
  {
    const std::unique_ptr<Device> opened = open_device(device);
    const Model model(models / "small-Q4_0.gguf", *opened);
    const std::vector<Token> question =
        model.encode("<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n");
    const std::string answer = model.decode(generate(model, question, {.tokens = 12, .drafts = 3}).tokens);
    EXPECT_NE(answer.find("Paris"), std::string::npos) << answer;
  }
  std::ostringstream licence;
  licence << std::ifstream(SOURCE_FOLDER "/LICENSE").rdbuf();
  const Llama full(models / "small-F32.gguf");
  std::vector<Token> tokens = full.encode(licence.str());
  tokens.resize(128);
  const Logits original = full.logits(tokens, 128);
  for (const char* name : {"small-Q8_0.gguf", "small-Q4_K_M.gguf", "small-Q4_0.gguf"}) {
    const Divergence ours = divergence_of(our_logits(models / name, device, tokens, 128), original);
    const Divergence theirs = divergence_of(Llama(models / name).logits(tokens, 128), original);
    EXPECT_LT(ours.mean_kl, 1.1 * theirs.mean_kl) << name;
    std::printf("%s: KL %.5f against %.5f, same top %.3f against %.3f\n", name, ours.mean_kl, theirs.mean_kl,
                ours.same_top, theirs.same_top);
  }
}

}  // namespace
}  // namespace thermite::kernels::testing
