#pragma once

#include "model/network.hpp"

namespace thermite::kernels {

// Guesses with a model's block for multi-token prediction. At each position the block reads the token there
// and the model's normalised output from the position before, and predicts the next token. For further
// guesses, its own output stands in for the model's.
class Drafter {
 public:
  Drafter(const Architecture& model, const DraftWeights& weights, Network& network);

  void clear();
  // The model has read these for good, and `outputs` has its stream after each.
  void follow(std::span<const Token> tokens, const float* outputs);
  std::vector<Token> guess(Token next, std::size_t count);

 private:
  void normalise(const float* in, const std::vector<float>& weight, float* out) const;
  void add_pair(Token token, const std::vector<float>& state);
  std::size_t waiting() const { return pairs_.size() / (2 * model_.width); }

  const Architecture& model_;
  const DraftWeights& weights_;
  Network& network_;
  std::vector<float> state_;      // The model's, after the last token that it read.
  std::vector<float> pairs_;      // What the block has yet to read, so that one step serves several tokens.
  std::size_t position_ = 0;      // Of the first of those.
  std::optional<Token> started_;  // The block has read this at that position already, to guess from it.
};

}  // namespace thermite::kernels
