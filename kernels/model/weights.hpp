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

struct Layer {
  Norm mixer_norm;
  std::variant<AttentionWeights, DeltaWeights> mixer;
  Product mixer_output;
  Norm network_norm;
  Product gate, up, down;
};

// A model's tensors on a device. The embedding stays in the file, since a token needs only one row of it.
struct Weights {
  Tensor embedding;
  std::vector<Layer> layers;
  Norm output_norm;
  Product output;
  const float* frequencies = nullptr;
  std::uint64_t matrix_bytes = 0;
  std::uint64_t matrix_weights = 0;

  std::vector<std::byte> widened_embedding;
  std::vector<std::unique_ptr<Matrix>> matrices;
  std::vector<Buffer> vectors;
};

Weights load_weights(const Gguf& file, const Architecture& model, Device& device);

// Throws Error, naming `what`, unless the device has that much free.
void require_room(const Device& device, std::uint64_t bytes, const std::string& what);

}  // namespace thermite::kernels
