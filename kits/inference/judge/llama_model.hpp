#pragma once

// A model in llama.cpp that answers requests.

#include <llama.h>

#include <memory>
#include <stdexcept>

#include "request.hpp"

namespace inference {

inline std::shared_ptr<llama_model> load(const char* file, int gpu_layers, bool only_vocabulary = false) {
  llama_log_set(
      [](ggml_log_level level, const char* text, void*) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
      },
      nullptr);
  llama_backend_init();
  llama_model_params params = llama_model_default_params();
  params.n_gpu_layers = gpu_layers;
  params.vocab_only = only_vocabulary;
  std::shared_ptr<llama_model> model(llama_model_load_from_file(file, params), llama_model_free);
  if (!model) throw std::runtime_error(std::string("llama.cpp cannot load ") + file);
  return model;
}

class LlamaModel {
 public:
  LlamaModel(const char* file, int gpu_layers, int threads) : model_(load(file, gpu_layers)) {
    llama_context_params params = llama_context_default_params();
    params.n_ctx = params.n_batch = kMostTokens;
    params.n_threads = params.n_threads_batch = threads;
    context_ = {llama_init_from_model(model_.get(), params), llama_free};
    if (!context_) throw std::runtime_error("llama.cpp has no room for a context");
  }

  std::size_t vocabulary() const { return llama_vocab_n_tokens(llama_model_get_vocab(model_.get())); }

  std::string operator()(std::string_view request) const {
    llama_memory_clear(llama_get_memory(context_.get()), false);
    return answer(request, [&](Tokens tokens) { return read(tokens); });
  }

 private:
  std::span<const float> read(Tokens tokens) const {
    if (llama_decode(context_.get(), llama_batch_get_one(tokens.data(), static_cast<int>(tokens.size()))) !=
        0)
      throw std::runtime_error("llama.cpp cannot decode");
    return {llama_get_logits_ith(context_.get(), -1), vocabulary()};
  }

  std::shared_ptr<llama_model> model_;
  std::shared_ptr<llama_context> context_;
};

}  // namespace inference
