#include <algorithm>
#include <deque>

#include "model/drafter.hpp"
#include "model/parts.hpp"

namespace thermite::kernels {

using std::size_t;
using std::to_string;

class Session::State {
 public:
  State(const Model::Parts& parts, const SessionOptions& options) : model(parts), context(options.context) {
    for (const Model::Parts::Stage& stage : parts.stages)
      networks.emplace_back(parts.architecture, stage.weights, *stage.device, options);
    if (options.drafts) drafter.emplace(parts.architecture, *parts.stages.back().weights.drafts, last());
  }

  Network& last() { return networks.back(); }

  void admit(std::span<const Token> tokens, size_t positions) {
    check_tokens(tokens, model.info.vocabulary, size, positions, context);
    tried.clear();
    has_picked = false;
  }

  void sample_with(const Sampling& wanted) {
    const bool has_temperature =
        wanted.temperature == 0 || (wanted.temperature >= 1e-6F && wanted.temperature <= 1e6F);
    const bool has_share = wanted.top_p > 0 && wanted.top_p <= 1;
    if (!has_temperature || !has_share)
      throw Error("the temperature must be 0 or from 0.000001 to 1,000,000, and top-p above 0 and at most 1");
    last().sample_with(wanted);
  }

  void run(Step step, std::span<const Token> tokens) {
    run_in_turn(networks, model.embedding, step, tokens, [this](Network& network) { network.feed(size); });
  }

  // The first tokens of the last step are read for good. This may overwrite the stream.
  void commit(std::span<const Token> tokens) {
    size += tokens.size();
    if (!drafter) return;
    outputs_.resize(tokens.size() * model.info.width);
    last().download_stream(0, tokens.size(), outputs_.data());
    drafter->follow(tokens, outputs_.data());
  }

  const Model::Parts& model;
  const size_t context;
  std::deque<Network> networks;
  std::optional<Drafter> drafter;
  size_t size = 0;
  std::vector<Token> tried;
  bool has_picked = false;

 private:
  std::vector<float> outputs_;
};

Session::Session(const Model& model, const SessionOptions& options) {
  check_context(options.context);
  if (options.texts != 1) throw Error("a session has one text; a Batch has several");
  if (options.drafts && !model.info().has_drafts)
    throw Error("the model has no block for multi-token prediction, or was loaded without it");
  state_ = std::make_unique<State>(*model.parts_, options);
}

Session::~Session() = default;

size_t Session::size() const { return state_->size; }

void Session::clear() {
  for (Network& network : state_->networks) network.clear();
  if (state_->drafter) state_->drafter->clear();
  state_->size = 0;
  state_->tried.clear();
  state_->has_picked = false;
}

Token Session::read(std::span<const Token> tokens, const Sampling& sampling) {
  State& state = *state_;
  state.admit(tokens, tokens.size());
  state.sample_with(sampling);
  for (; tokens.size() > Network::kBatch; tokens = tokens.subspan(Network::kBatch)) {
    state.run(Step::advance, tokens.first(Network::kBatch));
    state.commit(tokens.first(Network::kBatch));
  }
  state.run(Step::read, tokens);
  state.commit(tokens);
  state.has_picked = true;
  return state.last().picks(1).front();
}

std::vector<float> Session::logits() {
  if (!state_->has_picked) throw Error("no token was just picked");
  std::vector<float> values(state_->model.info.vocabulary);
  state_->last().download_logits(values);
  return values;
}

void Session::read(std::span<const Token> tokens,
                   const std::function<void(std::span<const float>)>& take_logits) {
  State& state = *state_;
  state.admit(tokens, tokens.size());
  const size_t vocabulary = state.model.info.vocabulary;
  std::vector<float> logits(kSmallBatch * vocabulary);
  for (size_t columns = 0; !tokens.empty(); tokens = tokens.subspan(columns)) {
    columns = std::min(tokens.size(), Network::kBatch);
    state.run(Step::read_all, tokens.first(columns));
    try {
      for (size_t first = 0; first < columns; first += kSmallBatch) {
        const size_t count = std::min(kSmallBatch, columns - first);
        state.last().read_logits(first, count, logits.data());
        for (size_t i = 0; i < count; ++i) take_logits({&logits[i * vocabulary], vocabulary});
      }
    } catch (...) {
      state.commit(tokens.first(columns));  // The layers have read them, whatever the caller throws.
      throw;
    }
    state.commit(tokens.first(columns));
  }
}

std::vector<Token> Session::try_out(std::span<const Token> tokens, const Sampling& sampling) {
  State& state = *state_;
  if (tokens.size() > kSmallBatch)
    throw Error("at most " + to_string(kSmallBatch) + " tokens can be tried out at once");
  state.admit(tokens, tokens.size());
  state.sample_with(sampling);
  state.run(Step::try_out, tokens);
  state.tried.assign(tokens.begin(), tokens.end());
  return state.last().picks(tokens.size());
}

void Session::keep(size_t count) {
  State& state = *state_;
  if (count > state.tried.size()) throw Error("only tokens that were just tried out can be kept");
  if (count > 0) {
    state.commit(std::span(state.tried).first(count));
    for (Network& network : state.networks) network.run(Step::catch_up, count);
  }
  state.tried.clear();
}

std::vector<Token> Session::guess(Token next, size_t count, const Sampling& sampling) {
  State& state = *state_;
  if (!state.drafter) throw Error("this session was not made with `drafts`");
  state.admit({&next, 1}, count);
  state.sample_with(sampling);
  state.has_picked = true;
  return state.drafter->guess(next, count);
}

}  // namespace thermite::kernels
