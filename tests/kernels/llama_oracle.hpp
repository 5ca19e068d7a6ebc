#pragma once

// What llama.cpp, which shares no code with us, makes of a file.

#include <gtest/gtest.h>
#include <llama.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "thermite/model.hpp"
#include "tiny_model.hpp"

// In the library, but not in its installed header.
void llama_set_embeddings_pre_norm(llama_context* context, bool is_wanted, bool is_masked);
float* llama_get_embeddings_pre_norm_ith(llama_context* context, int index);

namespace thermite::kernels::testing {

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

  // Of its block for multi-token prediction, which reads each token with the model's output before it. In
  // place of the last token, it reads its own guess and output. Those outputs are normalised, as
  // llama.cpp 1.0 hands them over. This version would hand them over from before the norm.
  Logits draft_logits(const std::vector<Token>& tokens, std::span<const float> own_norm) const {
    const int width = llama_model_n_embd(model_.get());
    const auto count = static_cast<int>(tokens.size());
    llama_context_params params = llama_context_default_params();
    params.n_ctx = 512;
    params.n_threads = params.n_threads_batch = 1;
    params.embeddings = true;
    const std::shared_ptr<llama_context> model(llama_init_from_model(model_.get(), params), llama_free);
    params.embeddings = false;
    params.ctx_type = LLAMA_CONTEXT_TYPE_MTP;
    const std::shared_ptr<llama_context> block(llama_init_from_model(model_.get(), params), llama_free);
    llama_set_embeddings_pre_norm(block.get(), true, true);
    std::vector<Token> read = tokens;
    if (llama_decode(model.get(), llama_batch_get_one(read.data(), count - 2)) != 0)
      throw std::runtime_error("llama.cpp cannot decode");

    Logits all;
    std::vector<float> state(width);
    for (llama_pos at = 0; at < count; ++at) {
      llama_batch batch = llama_batch_get_one(&read[at], 1);
      llama_pos positions[] = {at, at, at, at};
      batch.embd = state.data();
      batch.pos = positions;
      if (llama_decode(block.get(), batch) != 0) throw std::runtime_error("llama.cpp cannot draft");
      const float* row = llama_get_logits_ith(block.get(), 0);
      all.emplace_back(row, row + llama_vocab_n_tokens(llama_model_get_vocab(model_.get())));
      if (at < count - 2) {
        std::copy_n(llama_get_embeddings_ith(model.get(), at), width, state.data());
      } else if (at == count - 2) {
        const float* own = llama_get_embeddings_pre_norm_ith(block.get(), 0);
        const float size =
            std::sqrt(std::inner_product(own, own + width, own, 0.0F) / static_cast<float>(width));
        for (int i = 0; i < width; ++i) state[i] = own[i] / size * own_norm[i];
        read.back() = static_cast<Token>(std::ranges::max_element(all.back()) - all.back().begin());
      }
    }
    return all;
  }

 private:
  std::shared_ptr<llama_model> model_;
};

inline double relative_error(const Logits& got, const Logits& expected) {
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

// A tiny model in all types, with a block for drafts if it can have one. llama.cpp reads its F32 expansion,
// because on quantised weights it rounds its activations to 8 bits.
class Expected {
 public:
  Expected(const std::string& architecture, std::size_t count)
      : architecture_(architecture), has_drafts_(architecture.starts_with("qwen35")), file_(contents(false)) {
    const ModelFile expanded = contents(true);
    const TemporaryFile expansion(expanded);
    const Llama llama(expansion.path);
    tokens_ = llama.encode(kTinyText);
    tokens_.resize(count + 2);
    logits_ = llama.logits(tokens_, static_cast<int>(tokens_.size()));
    logits_.resize(count);
    if (!has_drafts_) return;
    const std::vector<std::byte>& norm = expanded.tensors.at("blk.4.nextn.shared_head_norm.weight").data;
    drafts_ = llama.draft_logits(tokens_, {reinterpret_cast<const float*>(norm.data()), norm.size() / 4});
  }

  // Over a prompt and then single tokens.
  void check(const std::vector<Device*>& devices) const {
    const SessionOptions options{200, CacheType::f16, has_drafts_};
    const Model model(file_.path, devices, options);
    EXPECT_EQ(model.info().devices, devices.size());
    Session session(model, options);
    Logits got;
    for (const std::size_t count : {logits_.size() - 1, std::size_t{1}})
      session.read(std::span(tokens_).subspan(got.size(), count),
                   [&](std::span<const float> logits) { got.emplace_back(logits.begin(), logits.end()); });
    const auto expect_near = [&](const char* what, double error) {
      EXPECT_LT(error, 1e-2) << architecture_ << " " << what;
      std::printf("%s on %zu of %s, %s: %.1e\n", architecture_.c_str(), devices.size(),
                  devices[0]->describe().id.c_str(), what, error);
    };
    expect_near("logits", relative_error(got, logits_));
    for (std::size_t count = 1; has_drafts_ && count <= 2; ++count) {
      session.guess(tokens_[got.size()], count);
      expect_near(count == 1 ? "first guess" : "second guess",
                  relative_error({session.logits()}, {drafts_[got.size() + count - 1]}));
    }
  }

 private:
  ModelFile contents(bool is_expanded) const {
    return random_model(architecture_, {.has_drafts = has_drafts_}, in_turn(all_types()), is_expanded);
  }

  std::string architecture_;
  bool has_drafts_;
  TemporaryFile file_;
  std::vector<Token> tokens_;
  Logits logits_;
  Logits drafts_;
};

}  // namespace thermite::kernels::testing
