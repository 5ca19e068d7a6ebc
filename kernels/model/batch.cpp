#include "thermite/batch.hpp"

#include <algorithm>
#include <utility>

#include "model/network.hpp"
#include "model/parts.hpp"

namespace thermite::kernels {

using std::size_t;

static_assert(Batch::kPassTokens == Network::kBatch);

class Batch::State {
 public:
  using Checkpoint = std::vector<std::vector<std::byte>>;  // By device.
  struct Text {
    std::vector<Token> tokens;
    std::map<size_t, Checkpoint> checkpoints;  // By the tokens before each.
  };

  State(const Model::Parts& parts, const SessionOptions& options) : model(parts), context(options.context) {
    for (const Model::Parts::Stage& stage : parts.stages)
      networks.emplace_back(parts.architecture, stage.weights, *stage.device, options);
    texts_.resize(options.texts);
  }

  bool is_recurrent() const { return model.architecture.attention_interval > 1; }

  Text& text(size_t index) {
    if (index >= texts_.size()) throw Error("the batch has no text " + std::to_string(index));
    return texts_[index];
  }

  void choose(const std::vector<size_t>& texts) {
    for (Network& network : networks) network.choose(texts);
  }

  void check(size_t index, std::span<const Token> tokens) {
    check_tokens(tokens, model.info.vocabulary, text(index).tokens.size(), tokens.size(), context);
  }

  void read(size_t index, std::span<const Token> tokens, Step last_step) {
    check(index, tokens);
    choose({index});
    std::vector<Token>& known = text(index).tokens;
    while (!tokens.empty()) {
      const std::span<const Token> some = tokens.first(std::min(tokens.size(), kPassTokens));
      tokens = tokens.subspan(some.size());
      run_in_turn(networks, model.embedding, tokens.empty() ? last_step : Step::advance, some,
                  [&](Network& network) { network.feed(known.size()); });
      known.insert(known.end(), some.begin(), some.end());
    }
  }

  std::span<float> logits(size_t columns) {
    logits_.resize(std::max(logits_.size(), columns * model.info.vocabulary));
    const std::span<float> wanted(logits_.data(), columns * model.info.vocabulary);
    networks.back().download_logits(wanted);
    return wanted;
  }

  const Model::Parts& model;
  const size_t context;
  std::deque<Network> networks;

 private:
  std::vector<Text> texts_;
  std::vector<float> logits_;
};

Batch::Batch(const Model& model, const SessionOptions& options) {
  check_context(options.context);
  if (options.drafts) throw Error("a batch has no drafts");
  state_ = std::make_unique<State>(*model.parts_, options);
}

Batch::~Batch() = default;

const std::vector<Token>& Batch::tokens(size_t text) const { return state_->text(text).tokens; }

size_t Batch::shared(size_t text, std::span<const Token> prompt) const {
  const State::Text& own = state_->text(text);
  if (prompt.empty()) return 0;
  const auto same = static_cast<size_t>(
      std::ranges::mismatch(own.tokens, prompt.first(prompt.size() - 1)).in1 - own.tokens.begin());
  if (same == own.tokens.size() || !state_->is_recurrent()) return same;
  const auto later = own.checkpoints.upper_bound(same);
  return later == own.checkpoints.begin() ? 0 : std::prev(later)->first;
}

void Batch::keep_shared(size_t text, std::span<const Token> prompt) {
  const size_t size = shared(text, prompt);
  State::Text& own = state_->text(text);
  if (size == own.tokens.size()) return;
  own.tokens.resize(size);
  own.checkpoints.erase(own.checkpoints.upper_bound(size), own.checkpoints.end());
  if (!state_->is_recurrent()) return;
  state_->choose({text});
  for (size_t device = 0; device < state_->networks.size(); ++device) {
    Network& network = state_->networks[device];
    size == 0 ? network.clear() : network.restore(own.checkpoints.at(size)[device]);
  }
}

bool Batch::needs_checkpoints() const { return state_->is_recurrent(); }

void Batch::checkpoint(size_t text) {
  State::Text& own = state_->text(text);
  if (!state_->is_recurrent() || own.tokens.empty() || own.checkpoints.contains(own.tokens.size())) return;
  if (own.checkpoints.size() == kMostCheckpoints) {
    size_t before = 0;
    std::pair<size_t, size_t> nearest{SIZE_MAX, 0};  // Its distance from the one before, and its place.
    for (const auto& [place, saved] : own.checkpoints)
      nearest = std::min(nearest, {place - std::exchange(before, place), place});
    own.checkpoints.erase(nearest.second);
  }
  state_->choose({text});
  State::Checkpoint saved;
  for (Network& network : state_->networks) saved.push_back(network.save());
  own.checkpoints[own.tokens.size()] = std::move(saved);
}

void Batch::advance(size_t text, std::span<const Token> tokens) { state_->read(text, tokens, Step::advance); }

std::span<float> Batch::read(size_t text, std::span<const Token> tokens) {
  state_->read(text, tokens, Step::read);
  return state_->logits(1);
}

std::span<float> Batch::read_each(std::span<const Next> next) {
  if (next.empty()) throw Error("there are no tokens to read");
  std::vector<size_t> texts;
  std::vector<size_t> positions;
  std::vector<Token> tokens;
  for (const Next& each : next) {
    if (!texts.empty() && each.text <= texts.back()) throw Error("a pass takes its texts in rising order");
    state_->check(each.text, {&each.token, 1});
    texts.push_back(each.text);
    positions.push_back(state_->text(each.text).tokens.size());
    tokens.push_back(each.token);
  }
  state_->choose(texts);
  run_in_turn(state_->networks, state_->model.embedding, Step::each_text, tokens,
              [&](Network& network) { network.feed_each(positions); });
  for (const Next& each : next) state_->text(each.text).tokens.push_back(each.token);
  return state_->logits(next.size());
}

}  // namespace thermite::kernels
