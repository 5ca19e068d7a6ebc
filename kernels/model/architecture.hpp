#pragma once

#include "format/gguf.hpp"
#include "thermite/kernels.hpp"

namespace thermite::kernels {

// A model's sizes and variations, from its file's keys.
struct Architecture {
  std::string name;
  std::size_t layers = 0;  // Without blocks that only draft.
  std::size_t width = 0;
  std::size_t hidden = 0;  // Of the feed-forward network, or of one expert.
  std::size_t vocabulary = 0;
  std::size_t context = 0;
  float epsilon = 0;

  std::size_t heads = 0;
  std::size_t cache_heads = 0;
  std::size_t head_size = 0;
  bool norms_heads = false;
  bool is_gated = false;
  std::vector<float> frequencies;
  bool pairs_halves = false;

  std::size_t experts = 0;
  std::size_t used_experts = 0;
  std::size_t shared_hidden = 0;  // Of the expert that every token uses, if there is one.
  bool has_draft_block = false;   // After the last layer.

  std::size_t attention_interval = 1;  // The layers between have the delta rule.
  DeltaShape delta;

  bool is_recurrent(std::size_t layer) const {
    return layer < layers && (layer + 1) % attention_interval != 0;
  }
  std::size_t query_width() const { return heads * head_size * (is_gated ? 2 : 1); }
  std::size_t delta_width() const { return delta.value_heads * delta.head_size; }
};

inline constexpr const char* kEmbedding = "token_embd.weight";

// Throws Error for what is unknown, or beyond the kernels' limits.
Architecture read_architecture(const Gguf& file);

// Beyond its context a model still gives figures, but they mean nothing.
void require_trained_for(const Architecture& model, size_t context);

}  // namespace thermite::kernels
