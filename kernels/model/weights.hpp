#pragma once

#include <variant>

#include "model/architecture.hpp"

namespace thermite::kernels {

using Product = Multiply::Product;  // With no `out` yet.

struct AttentionWeights {
  Product queries, keys, values;
  Norm query_norm, key_norm;
};

struct DeltaWeights {
  Product mixed, gates, alphas, betas;
  DeltaRule rule;  // With only its shape and weights.
};

struct DenseWeights {
  Product gate, up, down;
};

struct Layer {
  Norm mixer_norm;
  std::variant<AttentionWeights, DeltaWeights> mixer;
  Product mixer_output;
  Norm network_norm;
  std::variant<DenseWeights, Experts> network;  // The experts have no values or norm yet.
};

struct Head {
  Norm norm;
  Product output;
};

// The block for multi-token prediction. Its input is made on the host, where the embedding is.
struct DraftWeights {
  Tensor embedding;
  std::vector<float> token_norm, state_norm;
  std::vector<float> model_output_norm, own_output_norm;
  Product entry;
  Layer layer;
  Head head;
};

// The part of a model that one device holds.
struct Share {
  std::size_t first_layer = 0;
  std::size_t end_layer = 0;
  bool has_head = false;
  bool has_drafts = false;

  bool is_empty() const { return first_layer == end_layer && !has_head; }
};

struct Weights {
  Share share;
  std::vector<Layer> layers;
  Head head;
  std::optional<DraftWeights> drafts;
  const float* frequencies = nullptr;
  std::uint64_t matrix_bytes = 0;  // As in ModelInfo.
  std::uint64_t matrix_weights = 0;

  std::vector<std::unique_ptr<Matrix>> matrices;
  std::vector<Buffer> vectors;
};

// Throws Error unless the file has all tensors of the model, in their shapes, and no others. It reads none.
void check_tensors(const Gguf& file, const Architecture& model, bool with_drafts);
// Gives `device` only the tensors' shapes.
Weights outline_weights(const Gguf& file, const Architecture& model, const Share& share, Device& device);
Weights load_weights(const Gguf& file, const Architecture& model, const Share& share, Device& device);

// Throws Error if it holds what is not a number. The embedding stays in the file, since a token needs one
// row.
Tensor read_tensor(const Gguf& file, const std::string& name);

// Throws Error, naming `what`, unless the device has that much free.
void require_room(const Device& device, std::uint64_t bytes, const std::string& what);

}  // namespace thermite::kernels
