// Against llama.cpp, which shares no code with us.

#include <gtest/gtest.h>
#include <llama.h>

#include <bit>
#include <cmath>
#include <fstream>
#include <set>

#include "format/gguf.hpp"
#include "format/random_tensor.hpp"
#include "thermite/model.hpp"
#include "tiny_model.hpp"

namespace thermite::kernels::testing {
namespace {

using Logits = std::vector<std::vector<float>>;

class Llama {
 public:
  explicit Llama(const std::filesystem::path& file) {
    llama_log_set(
        [](ggml_log_level level, const char* text, void*) {
          if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
        },
        nullptr);
    llama_model_params params = llama_model_default_params();
    params.n_gpu_layers = 0;
    model_ = {llama_model_load_from_file(file.c_str(), params), llama_model_free};
    if (!model_) throw std::runtime_error("llama.cpp refuses the file");
  }

  std::vector<Token> encode(const std::string& text) const {
    std::vector<Token> tokens(3 * text.size() + 8);
    tokens.resize(llama_tokenize(llama_model_get_vocab(model_.get()), text.data(),
                                 static_cast<int>(text.size()), tokens.data(),
                                 static_cast<int>(tokens.size()), true, true));
    return tokens;
  }

  Logits logits(std::vector<Token> tokens, int at_once) const {
    llama_context_params params = llama_context_default_params();
    params.n_ctx = 512;
    params.n_threads = params.n_threads_batch = 1;
    const std::shared_ptr<llama_context> context(llama_init_from_model(model_.get(), params), llama_free);
    const int vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model_.get()));
    std::vector<std::int8_t> wanted(at_once, 1);
    Logits all;
    for (std::size_t at = 0; at < tokens.size(); at += at_once) {
      llama_batch batch = llama_batch_get_one(&tokens[at], at_once);
      batch.logits = wanted.data();
      if (llama_decode(context.get(), batch) != 0) throw std::runtime_error("llama.cpp cannot decode");
      for (int i = 0; i < at_once; ++i) {
        const float* row = llama_get_logits_ith(context.get(), i);
        all.emplace_back(row, row + vocabulary);
      }
    }
    return all;
  }

 private:
  std::shared_ptr<llama_model> model_;
};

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

double relative_error(const Logits& got, const Logits& expected) {
  double off = 0;
  double size = 0;
  for (std::size_t at = 0; at < expected.size(); ++at) {
    for (std::size_t i = 0; i < expected[at].size(); ++i) {
      off += std::pow(got.at(at).at(i) - expected[at][i], 2);
      size += std::pow(expected[at][i], 2);
    }
  }
  return std::sqrt(off / size);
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
  constexpr std::size_t kRows = 64;
  constexpr std::size_t kWidth = 1024;
  for (const ggml_type type :
       {GGML_TYPE_F16, GGML_TYPE_BF16, GGML_TYPE_Q8_0, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1, GGML_TYPE_Q4_1,
        GGML_TYPE_IQ4_NL, GGML_TYPE_Q4_0, GGML_TYPE_Q3_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K, GGML_TYPE_Q6_K}) {
    // Half of the rows are quantised by ggml, and the rest are random bytes.
    std::vector<std::byte> data(kRows * ggml_row_size(type, kWidth));
    for (std::byte& byte : data) byte = static_cast<std::byte>(random.bits());
    ggml_quantize_chunk(type, random.normals(kRows * kWidth).data(), data.data(), 0, kRows / 2, kWidth,
                        nullptr);
    std::vector<float> expected(kRows * kWidth);
    ggml_get_type_traits(type)->to_float(data.data(), expected.data(), kRows * kWidth);

    const TemporaryFile file(ModelFile{.tensors = {{"t", {type, kRows, kWidth, data}}}});
    const Gguf gguf(file.path);
    std::vector<std::byte> widened;
    const Tensor tensor = gguf.tensor("t", widened);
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
  const std::vector<Type> types(std::begin(kTypes), std::end(kTypes));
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
      EXPECT_LT(error, 5e-3) << architecture << " on " << device;
      std::printf("%s on %s, %d at once: %.1e\n", architecture, device.c_str(), at_once, error);
    }
  }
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
  tokens.resize(256);
  const Logits original = full.logits(tokens, 256);
  for (const char* name : {"small-Q8_0.gguf", "small-Q4_K_M.gguf", "small-Q4_0.gguf"}) {
    const Divergence ours = divergence_of(our_logits(models / name, device, tokens, 256), original);
    const Divergence theirs = divergence_of(Llama(models / name).logits(tokens, 256), original);
    EXPECT_LT(ours.mean_kl, 1.1 * theirs.mean_kl) << name;
    std::printf("%s: KL %.5f against %.5f, same top %.3f against %.3f\n", name, ours.mean_kl, theirs.mean_kl,
                ours.same_top, theirs.same_top);
  }
}

}  // namespace
}  // namespace thermite::kernels::testing
