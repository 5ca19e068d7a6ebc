#pragma once

#include "model/weights.hpp"
#include "thermite/model.hpp"

namespace thermite::kernels {

// One text's memory on the device, and the operations of a pass through the layers.
class Network {
 public:
  static constexpr std::size_t kBatch = 256;

  Network(const Architecture& model, const Weights& weights, Device& device, const SessionOptions& options);

  void clear();
  // Sets what the next pass reads: at most kBatch tokens, from this position.
  void feed(std::span<const Token> tokens, std::size_t position);
  std::vector<Token> picks(std::size_t count);
  void download_logits(std::span<float> out);

  // These only call Device::run, so they can be recorded.

  // Only the columns from `first_wanted` go through the end of the last layer.
  void pass(std::size_t columns, std::size_t first_wanted, bool advances);
  // Of at most kSmallBatch columns.
  void find_logits(std::size_t first, std::size_t count);
  // From the logits of either all columns or the last one.
  void pick(std::size_t count, bool is_last, const Sampling& sampling);
  // Advances the recurrent layers by the first columns of a small pass that did not.
  void catch_up(std::size_t columns);

 private:
  struct DeltaInputs {
    float* mixed = nullptr;
    float* alphas = nullptr;
    float* betas = nullptr;
  };
  struct LayerMemory {
    void* state = nullptr;  // A cache, or the delta rule's.
    DeltaInputs kept;       // For catch_up.
  };

  float* floats(std::size_t count);
  DeltaInputs delta_inputs(std::size_t columns);
  void attend(const Layer& layer, const LayerMemory& memory, std::size_t columns);
  void recur(const Layer& layer, const LayerMemory& memory, std::size_t columns, bool advances);
  DeltaRule delta_rule(const Layer& layer, const LayerMemory& memory, const DeltaInputs& inputs,
                       std::size_t columns) const;

  const Architecture& model_;
  const Weights& weights_;
  Device& device_;
  CacheShape cache_;
  std::vector<Buffer> buffers_;
  std::vector<LayerMemory> memories_;

  // The two positions lie before the residual stream, so that one upload feeds a pass.
  std::vector<float> staged_;
  std::int32_t* first_position_ = nullptr;
  std::int32_t* last_position_ = nullptr;
  float* stream_ = nullptr;

  float* queries_ = nullptr;
  float* keys_ = nullptr;
  float* values_ = nullptr;
  DeltaInputs shared_;
  float* gates_ = nullptr;
  float* mixed_ = nullptr;
  float* hidden_ = nullptr;
  float* logits_ = nullptr;
  Token* picks_ = nullptr;
};

}  // namespace thermite::kernels
