#include "model/drafter.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace thermite::kernels {

using std::size_t;

Drafter::Drafter(const Architecture& model, const DraftWeights& weights, Network& network)
    : model_(model), weights_(weights), network_(network), state_(model.width) {}

void Drafter::clear() {
  std::ranges::fill(state_, 0.0F);
  pairs_.clear();
  position_ = 0;
  started_.reset();
}

void Drafter::normalise(const float* in, const std::vector<float>& weight, float* out) const {
  const float squares = std::transform_reduce(in, in + model_.width, in, 0.0F);
  const float factor = 1 / std::sqrt(squares / static_cast<float>(model_.width) + model_.epsilon);
  for (size_t i = 0; i < model_.width; ++i) out[i] = in[i] * factor * weight[i];
}

void Drafter::add_pair(Token token, const std::vector<float>& state) {
  pairs_.resize(pairs_.size() + 2 * model_.width);
  float* pair = &pairs_[pairs_.size() - 2 * model_.width];
  embed(weights_.embedding, {&token, 1}, pair);
  normalise(pair, weights_.token_norm, pair);
  normalise(state.data(), weights_.state_norm, pair + model_.width);
}

void Drafter::follow(std::span<const Token> tokens, const float* outputs) {
  for (const Token token : tokens) {
    if (std::exchange(started_, std::nullopt) == token)
      ++position_;
    else
      add_pair(token, state_);
    normalise(outputs, weights_.model_output_norm, state_.data());
    outputs += model_.width;
  }
  // Fewer can wait, and share a small step with the first guess.
  while (waiting() >= kSmallBatch) {
    const size_t columns = std::min(waiting(), network_.batch());
    const std::span<const float> some(pairs_.data(), columns * 2 * model_.width);
    network_.feed_drafts(some, position_);
    network_.run(Step::advance_drafts, columns);
    pairs_.erase(pairs_.begin(), pairs_.begin() + std::ssize(some));
    position_ += columns;
  }
}

std::vector<Token> Drafter::guess(Token next, size_t count) {
  size_t position = position_;
  position_ += waiting();
  started_ = next;
  std::vector<float> state = state_;
  std::vector<Token> guesses;
  while (guesses.size() < count) {
    add_pair(guesses.empty() ? next : guesses.back(), state);
    const size_t columns = waiting();
    network_.feed_drafts(pairs_, position);
    pairs_.clear();
    position += columns;
    network_.run(Step::draft, columns);
    guesses.push_back(network_.picks(1).front());
    if (guesses.size() == count) break;
    network_.download_stream(columns - 1, 1, state.data());
    normalise(state.data(), weights_.own_output_norm, state.data());
  }
  return guesses;
}

}  // namespace thermite::kernels
