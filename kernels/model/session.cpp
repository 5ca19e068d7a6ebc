#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "model/network.hpp"
#include "model/parts.hpp"

namespace thermite::kernels {
namespace {

using std::size_t;
using std::to_string;

constexpr size_t kLongestContext = 1 << 22;

enum class Step : std::uint8_t { read, try_out, catch_up };

}  // namespace

class Session::State {
 public:
  State(const Model::Parts& parts, const SessionOptions& options)
      : model(parts),
        context(options.context),
        network(parts.architecture, parts.weights, parts.device, options) {}

  void admit(std::span<const Token> tokens) {
    if (tokens.empty()) throw Error("there are no tokens to read");
    if (size + tokens.size() > context)
      throw Error(to_string(size + tokens.size()) + " tokens do not fit a context of " + to_string(context));
    for (const Token token : tokens) {
      if (token < 0 || static_cast<size_t>(token) >= model.info.vocabulary)
        throw Error("the token " + to_string(token) + " is beyond the model's " +
                    to_string(model.info.vocabulary));
    }
    tried = 0;
    has_picked = false;
  }

  void sample_with(const Sampling& wanted) {
    const bool has_temperature =
        wanted.temperature == 0 || (wanted.temperature >= 1e-6F && wanted.temperature <= 1e6F);
    const bool has_share = wanted.top_p > 0 && wanted.top_p <= 1;
    if (!has_temperature || !has_share)
      throw Error("the temperature must be 0 or from 0.000001 to 1,000,000, and top-p above 0 and at most 1");
    if (std::exchange(sampling, wanted) != wanted) replays_.clear();
  }

  // Small steps come again and again, and are recorded.
  void run(Step step, size_t columns, const Replay& operations) {
    if (columns > kSmallBatch) return operations();
    Replay& replay = replays_[{step, columns}];
    if (!replay) replay = model.device.record(operations);
    replay();
  }

  const Model::Parts& model;
  const size_t context;
  Network network;
  Sampling sampling;
  size_t size = 0;
  size_t tried = 0;
  bool has_picked = false;

 private:
  std::map<std::pair<Step, size_t>, Replay> replays_;
};

Session::Session(const Model& model, const SessionOptions& options) {
  if (options.context == 0 || options.context > kLongestContext)
    throw Error("a context must have 1 to 4,194,304 tokens");
  state_ = std::make_unique<State>(*model.parts_, options);
}

Session::~Session() = default;

size_t Session::size() const { return state_->size; }

void Session::clear() {
  state_->network.clear();
  state_->size = state_->tried = 0;
  state_->has_picked = false;
}

Token Session::read(std::span<const Token> tokens, const Sampling& sampling) {
  State& state = *state_;
  state.admit(tokens);
  state.sample_with(sampling);
  for (; tokens.size() > Network::kBatch;
       tokens = tokens.subspan(Network::kBatch), state.size += Network::kBatch) {
    state.network.feed(tokens.first(Network::kBatch), state.size);
    state.network.pass(Network::kBatch, Network::kBatch, true);
  }
  const size_t columns = tokens.size();
  state.network.feed(tokens, state.size);
  state.run(Step::read, columns, [&state, columns] {
    state.network.pass(columns, columns - 1, true);
    state.network.find_logits(columns - 1, 1);
    state.network.pick(1, true, state.sampling);
  });
  state.size += columns;
  state.has_picked = true;
  return state.network.picks(1).front();
}

std::vector<float> Session::logits() {
  if (!state_->has_picked) throw Error("no token was just picked");
  std::vector<float> values(state_->model.info.vocabulary);
  state_->network.download_logits(values);
  return values;
}

void Session::read(std::span<const Token> tokens,
                   const std::function<void(std::span<const float>)>& take_logits) {
  State& state = *state_;
  state.admit(tokens);
  const size_t vocabulary = state.model.info.vocabulary;
  std::vector<float> logits(kSmallBatch * vocabulary);
  for (size_t columns = 0; !tokens.empty(); tokens = tokens.subspan(columns)) {
    columns = std::min(tokens.size(), Network::kBatch);
    state.network.feed(tokens.first(columns), state.size);
    state.network.pass(columns, 0, true);
    state.size += columns;
    for (size_t first = 0; first < columns; first += kSmallBatch) {
      const size_t count = std::min(kSmallBatch, columns - first);
      state.network.find_logits(first, count);
      state.network.download_logits({logits.data(), count * vocabulary});
      for (size_t i = 0; i < count; ++i) take_logits({&logits[i * vocabulary], vocabulary});
    }
  }
}

std::vector<Token> Session::try_out(std::span<const Token> tokens, const Sampling& sampling) {
  State& state = *state_;
  const size_t columns = tokens.size();
  if (columns > kSmallBatch)
    throw Error("at most " + to_string(kSmallBatch) + " tokens can be tried out at once");
  state.admit(tokens);
  state.sample_with(sampling);
  state.network.feed(tokens, state.size);
  state.run(Step::try_out, columns, [&state, columns] {
    state.network.pass(columns, 0, false);
    state.network.find_logits(0, columns);
    state.network.pick(columns, false, state.sampling);
  });
  state.tried = columns;
  return state.network.picks(columns);
}

void Session::keep(size_t count) {
  State& state = *state_;
  if (count > state.tried) throw Error("only tokens that were just tried out can be kept");
  state.tried = 0;
  if (count > 0 && state.model.architecture.attention_interval > 1)
    state.run(Step::catch_up, count, [&state, count] { state.network.catch_up(count); });
  state.size += count;
}

}  // namespace thermite::kernels
