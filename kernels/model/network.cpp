#include "model/network.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace thermite::kernels {
namespace {

using std::size_t;
using Combine = Multiply::Combine;

// Before the stream lie the first position of each chosen text, and the last column's. All sizes are in
// floats.
constexpr size_t kPositionStride = 4;
constexpr size_t kLastPositionAt = kSmallBatch * kPositionStride;
constexpr size_t kHeader = 48;       // Keeps the stream on a cache line.
constexpr size_t kMostReplays = 64;  // Each takes memory of a GPU, and eight texts can be chosen in 255 ways.
constexpr size_t kLongestContext = 1 << 22;

Product into(Product product, float* out) {
  product.out = out;
  return product;
}

}  // namespace

void embed(const Tensor& embedding, std::span<const Token> tokens, float* out) {
  for (const Token token : tokens) {
    dequantise(embedding.type, embedding.row(token), {out, embedding.width});
    out += embedding.width;
  }
}

void run_in_turn(std::deque<Network>& networks, const Tensor& embedding, Step step,
                 std::span<const Token> tokens, const std::function<void(Network&)>& feed) {
  Network* before = nullptr;
  for (Network& network : networks) {
    float* staged = network.stage(tokens.size());
    if (before == nullptr)
      embed(embedding, tokens, staged);
    else
      before->download_stream(0, tokens.size(), staged);
    feed(network);
    network.run(step, tokens.size());
    before = &network;
  }
}

void check_tokens(std::span<const Token> tokens, size_t vocabulary, size_t size, size_t positions,
                  size_t context) {
  using std::to_string;
  if (positions == 0) throw Error("there are no tokens to read");
  if (positions > context - size)
    throw Error(to_string(size + positions) + " tokens do not fit a context of " + to_string(context));
  for (const Token token : tokens) {
    if (token < 0 || static_cast<size_t>(token) >= vocabulary)
      throw Error("the token " + to_string(token) + " is beyond the model's " + to_string(vocabulary));
  }
}

void check_context(size_t context) {
  if (context == 0 || context > kLongestContext) throw Error("a context must have 1 to 4,194,304 tokens");
}

Network::Network(const Architecture& model, const Weights& weights, Device& device,
                 const SessionOptions& options)
    : model_(model),
      weights_(weights),
      device_(device),
      cache_{options.cache, model.cache_heads, model.head_size, options.context},
      finishes_all_(options.drafts) {
  const Share& share = weights.share;
  const bool drafts = options.drafts && weights.drafts;
  const size_t end = share.end_layer + (drafts ? 1 : 0);
  const auto state_bytes = [&](size_t layer) {
    return model.is_recurrent(layer) ? model.delta.state_bytes() : device.cache_bytes(cache_);
  };
  std::uint64_t needed = 0;
  for (size_t layer = share.first_layer; layer < end; ++layer) needed += state_bytes(layer);
  if (options.texts == 0 || options.texts > kSmallBatch)
    throw Error("a batch has 1 to " + std::to_string(kSmallBatch) + " texts");
  require_room(device, options.texts * needed,
               "a context of " + std::to_string(options.context) + " tokens is");
  memories_.resize(options.texts);
  for (std::vector<LayerMemory>& text : memories_) {
    for (size_t layer = share.first_layer; layer < end; ++layer) {
      const bool is_recurrent = model.is_recurrent(layer);
      const size_t bytes = (state_bytes(layer) + 3) / 4 * 4;
      buffers_.push_back(is_recurrent || options.texts == 1 ? device.allocate(bytes)
                                                            : device.allocate_sparse(bytes));
      text.push_back({buffers_.back().get()});
      if (is_recurrent)
        text.back().kept =
            &text == memories_.data() ? delta_inputs(kSmallBatch) : memories_[0][text.size() - 1].kept;
    }
  }

  const size_t columns = batch();
  stream_ = floats(kHeader + columns * model.width) + kHeader;
  first_position_ = reinterpret_cast<std::int32_t*>(stream_ - kHeader);
  last_position_ = first_position_ + kLastPositionAt;
  queries_ = floats(columns * model.query_width());
  keys_ = floats(columns * model.cache_heads * model.head_size);
  values_ = floats(columns * model.cache_heads * model.head_size);
  if (model.attention_interval > 1) {
    shared_ = delta_inputs(columns);
    gates_ = floats(columns * model.delta_width());
  }
  mixed_ = floats(columns * std::max(model.heads * model.head_size, model.delta_width()));
  hidden_ = floats(columns * std::max(model.experts == 0 ? model.hidden : 0, drafts ? 2 * model.width : 0));
  if (!share.has_head) return;
  logits_ = floats(kSmallBatch * model.vocabulary);
  picks_ = reinterpret_cast<Token*>(floats(kSmallBatch));
}

float* Network::floats(size_t count) {
  return static_cast<float*>(buffers_.emplace_back(device_.allocate(count * sizeof(float))).get());
}

Network::DeltaInputs Network::delta_inputs(size_t columns) {
  return {floats(columns * model_.delta.channels()), floats(columns * model_.delta.value_heads),
          floats(columns * model_.delta.value_heads)};
}

void Network::clear() {
  for (const LayerMemory& memory : memories_[chosen_.front()]) {
    if (memory.is_recurrent()) device_.clear(memory.state, model_.delta.state_bytes());
  }
}

std::vector<std::byte> Network::save() {
  const std::vector<LayerMemory>& text = memories_[chosen_.front()];
  const size_t bytes = model_.delta.state_bytes();
  std::vector<std::byte> saved(std::ranges::count_if(text, &LayerMemory::is_recurrent) * bytes);
  for (std::byte* at = saved.data(); const LayerMemory& memory : text) {
    if (memory.is_recurrent()) device_.download(std::exchange(at, at + bytes), memory.state, bytes);
  }
  return saved;
}

void Network::restore(std::span<const std::byte> saved) {
  const size_t bytes = model_.delta.state_bytes();
  for (const std::byte* at = saved.data(); const LayerMemory& memory : memories_[chosen_.front()]) {
    if (memory.is_recurrent()) device_.upload(memory.state, std::exchange(at, at + bytes), bytes);
  }
}

std::vector<Network::Run> Network::runs(size_t layer, size_t columns) const {
  const size_t each = columns / chosen_.size();
  std::vector<Run> all;
  all.reserve(chosen_.size());
  for (size_t i = 0; i < chosen_.size(); ++i)
    all.push_back({i * each, each, first_position_ + i * kPositionStride, memories_[chosen_[i]][layer]});
  return all;
}

void Network::sample_with(const Sampling& sampling) {
  if (std::exchange(sampling_, sampling) != sampling) replays_.clear();
}

float* Network::stage(size_t columns) {
  staged_.resize(kHeader + columns * model_.width);
  return staged_.data() + kHeader;
}

void Network::upload_staged(size_t columns, size_t position) {
  staged_[0] = std::bit_cast<float>(static_cast<std::int32_t>(position));
  staged_[kLastPositionAt] = std::bit_cast<float>(static_cast<std::int32_t>(position + columns - 1));
  device_.upload(first_position_, staged_.data(), staged_.size() * sizeof(float));
}

void Network::feed(size_t position) { upload_staged((staged_.size() - kHeader) / model_.width, position); }

void Network::feed_each(std::span<const size_t> positions) {
  for (size_t i = 1; i < positions.size(); ++i)
    staged_[i * kPositionStride] = std::bit_cast<float>(static_cast<std::int32_t>(positions[i]));
  feed(positions.front());
}

void Network::feed_drafts(std::span<const float> pairs, size_t position) {
  stage(0);
  upload_staged(pairs.size() / (2 * model_.width), position);
  device_.upload(hidden_, pairs.data(), pairs.size_bytes());
}

void Network::download_stream(size_t first, size_t count, float* out) {
  device_.download(out, stream_ + first * model_.width, count * model_.width * sizeof(float));
}

std::vector<Token> Network::picks(size_t count) {
  std::vector<Token> tokens(count);
  device_.download(tokens.data(), picks_, count * sizeof(Token));
  return tokens;
}

void Network::download_logits(std::span<float> out) {
  device_.download(out.data(), logits_, out.size_bytes());
}

void Network::read_logits(size_t first, size_t count, float* out) {
  for (size_t some = 0; count > 0; first += some, count -= some, out += some * model_.vocabulary) {
    some = std::min(kSmallBatch, count);
    find_logits(weights_.head, first, some);
    download_logits({out, some * model_.vocabulary});
  }
}

void Network::attend(const Layer& layer, size_t index, size_t columns) {
  const auto& own = std::get<AttentionWeights>(layer.mixer);
  device_.run(Multiply{stream_,
                       columns,
                       layer.mixer_norm,
                       {into(own.queries, queries_), into(own.keys, keys_), into(own.values, values_)}});
  const size_t cache_width = model_.cache_heads * model_.head_size;
  for (const Run& run : runs(index, columns)) {
    float* queries = queries_ + run.first * model_.query_width();
    float* keys = keys_ + run.first * cache_width;
    const auto turn = [&](float* values, size_t heads, size_t stride, const Norm& norm) {
      device_.run(Rope{values, run.columns, heads, model_.head_size, stride, norm, model_.frequencies.size(),
                       model_.pairs_halves, weights_.frequencies, run.position});
    };
    turn(queries, model_.heads, model_.query_width() / model_.heads, own.query_norm);
    turn(keys, model_.cache_heads, model_.head_size, own.key_norm);
    device_.run(Attention{queries, keys, values_ + run.first * cache_width,
                          mixed_ + run.first * model_.heads * model_.head_size, run.columns, model_.heads,
                          model_.is_gated, run.memory.state, cache_, run.position});
  }
}

DeltaRule Network::delta_rule(const Layer& layer, const Run& run, const DeltaInputs& inputs) const {
  DeltaRule rule = std::get<DeltaWeights>(layer.mixer).rule;
  rule.in = inputs.mixed + run.first * model_.delta.channels();
  rule.gates = gates_ + run.first * model_.delta_width();
  rule.alphas = inputs.alphas + run.first * model_.delta.value_heads;
  rule.betas = inputs.betas + run.first * model_.delta.value_heads;
  rule.out = mixed_ + run.first * model_.delta_width();
  rule.columns = run.columns;
  rule.state = run.memory.state;
  return rule;
}

void Network::recur(const Layer& layer, size_t index, size_t columns, bool advances) {
  const auto& own = std::get<DeltaWeights>(layer.mixer);
  const DeltaInputs& inputs = advances ? shared_ : memories_[0][index].kept;
  device_.run(Multiply{stream_,
                       columns,
                       layer.mixer_norm,
                       {into(own.mixed, inputs.mixed), into(own.gates, gates_),
                        into(own.alphas, inputs.alphas), into(own.betas, inputs.betas)}});
  for (const Run& run : runs(index, columns)) {
    DeltaRule rule = delta_rule(layer, run, inputs);
    rule.advances = advances;
    device_.run(rule);
  }
}

void Network::finish(const Layer& layer, size_t first, size_t count) {
  if (count == 0) return;
  float* stream = stream_ + first * model_.width;
  device_.run(Multiply{mixed_ + first * layer.mixer_output.matrix->width,
                       count,
                       {},
                       {into(layer.mixer_output, stream)},
                       Combine::add});
  if (const auto* dense = std::get_if<DenseWeights>(&layer.network)) {
    device_.run(Multiply{
        stream, count, layer.network_norm, {into(dense->gate, hidden_), dense->up}, Combine::swiglu});
    device_.run(Multiply{hidden_, count, {}, {into(dense->down, stream)}, Combine::add});
  } else {
    const auto& own = std::get<Experts>(layer.network);
    device_.run(Experts{stream, count, layer.network_norm, own.used, own.routed, own.shared});
  }
}

// Only the columns from `first_wanted` go through the end of the model's last layer. If drafts need the
// others too, those go apart, since a large batch would round the wanted ones differently.
void Network::pass(size_t columns, size_t first_wanted, bool advances) {
  if (finishes_all_ && columns <= kSmallBatch) first_wanted = 0;
  for (size_t own = 0; own < weights_.layers.size(); ++own) {
    const size_t index = weights_.share.first_layer + own;
    const Layer& layer = weights_.layers[own];
    model_.is_recurrent(index) ? recur(layer, own, columns, advances) : attend(layer, own, columns);
    const size_t first = index + 1 == model_.layers ? first_wanted : 0;
    if (finishes_all_) finish(layer, 0, first);
    finish(layer, first, columns - first);
  }
}

void Network::find_logits(const Head& head, size_t first, size_t count) {
  device_.run(Multiply{stream_ + first * model_.width, count, head.norm, {into(head.output, logits_)}});
}

// After the last `count` columns, which are all of them or one.
void Network::pick(const Head& head, size_t columns, size_t count) {
  if (!weights_.share.has_head) return;
  find_logits(head, columns - count, count);
  device_.run(Sample{logits_, picks_, count, model_.vocabulary, sampling_,
                     count == 1 ? last_position_ : first_position_});
}

void Network::catch_up(size_t columns) {
  for (size_t own = 0; own < weights_.layers.size(); ++own) {
    if (model_.is_recurrent(weights_.share.first_layer + own))
      device_.run(delta_rule(weights_.layers[own], runs(own, columns).front(), memories_[0][own].kept));
  }
}

void Network::draft(size_t columns, bool picks) {
  const DraftWeights& own = *weights_.drafts;
  device_.run(Multiply{hidden_, columns, {}, {into(own.entry, stream_)}});
  attend(own.layer, weights_.layers.size(), columns);
  if (!picks) return;
  finish(own.layer, columns - 1, 1);
  pick(own.head, columns, 1);
}

void Network::perform(Step step, size_t columns) {
  switch (step) {
    case Step::advance:
      return pass(columns, columns, true);
    case Step::read:
      pass(columns, columns - 1, true);
      return pick(weights_.head, columns, 1);
    case Step::read_all:
      return pass(columns, 0, true);
    case Step::try_out:
      pass(columns, 0, false);
      return pick(weights_.head, columns, columns);
    case Step::catch_up:
      return catch_up(columns);
    case Step::each_text:
      pass(columns, 0, true);
      if (weights_.share.has_head) find_logits(weights_.head, 0, columns);
      return;
    case Step::advance_drafts:
    case Step::draft:
      return draft(columns, step == Step::draft);
  }
}

// Small steps come again and again, and are recorded. In a batch, the others are only the ends of prompts.
void Network::run(Step step, size_t columns) {
  if (columns > kSmallBatch || (memories_.size() > 1 && step != Step::each_text))
    return perform(step, columns);
  if (replays_.size() > kMostReplays) replays_.clear();
  Replay& replay = replays_[{step, columns, chosen_}];
  if (!replay) replay = device_.record([this, step, columns] { perform(step, columns); });
  replay();
}

}  // namespace thermite::kernels
