#include "model/network.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace thermite::kernels {
namespace {

using std::size_t;
using Combine = Multiply::Combine;

constexpr size_t kHeader = 16;  // Floats, to keep the stream on a cache line.
constexpr size_t kLastPositionAt = 4;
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
  require_room(device, needed, "a context of " + std::to_string(options.context) + " tokens is");
  for (size_t layer = share.first_layer; layer < end; ++layer)
    memories_.push_back({floats((state_bytes(layer) + 3) / 4),
                         model.is_recurrent(layer) ? delta_inputs(kSmallBatch) : DeltaInputs{}});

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
  for (const LayerMemory& memory : memories_) {
    if (memory.kept.mixed != nullptr) device_.clear(memory.state, model_.delta.state_bytes());
  }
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

void Network::attend(const Layer& layer, const LayerMemory& memory, size_t columns) {
  const auto& own = std::get<AttentionWeights>(layer.mixer);
  device_.run(Multiply{stream_,
                       columns,
                       layer.mixer_norm,
                       {into(own.queries, queries_), into(own.keys, keys_), into(own.values, values_)}});
  const auto turn = [&](float* values, size_t heads, size_t stride, const Norm& norm) {
    device_.run(Rope{values, columns, heads, model_.head_size, stride, norm, model_.frequencies.size(),
                     model_.pairs_halves, weights_.frequencies, first_position_});
  };
  turn(queries_, model_.heads, model_.query_width() / model_.heads, own.query_norm);
  turn(keys_, model_.cache_heads, model_.head_size, own.key_norm);
  device_.run(Attention{queries_, keys_, values_, mixed_, columns, model_.heads, model_.is_gated,
                        memory.state, cache_, first_position_});
}

DeltaRule Network::delta_rule(const Layer& layer, const LayerMemory& memory, const DeltaInputs& inputs,
                              size_t columns) const {
  DeltaRule rule = std::get<DeltaWeights>(layer.mixer).rule;
  rule.in = inputs.mixed;
  rule.gates = gates_;
  rule.alphas = inputs.alphas;
  rule.betas = inputs.betas;
  rule.out = mixed_;
  rule.columns = columns;
  rule.state = memory.state;
  return rule;
}

void Network::recur(const Layer& layer, const LayerMemory& memory, size_t columns, bool advances) {
  const auto& own = std::get<DeltaWeights>(layer.mixer);
  const DeltaInputs& inputs = advances ? shared_ : memory.kept;
  device_.run(Multiply{stream_,
                       columns,
                       layer.mixer_norm,
                       {into(own.mixed, inputs.mixed), into(own.gates, gates_),
                        into(own.alphas, inputs.alphas), into(own.betas, inputs.betas)}});
  DeltaRule rule = delta_rule(layer, memory, inputs, columns);
  rule.advances = advances;
  device_.run(rule);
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
    model_.is_recurrent(index) ? recur(layer, memories_[own], columns, advances)
                               : attend(layer, memories_[own], columns);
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
      device_.run(delta_rule(weights_.layers[own], memories_[own], memories_[own].kept, columns));
  }
}

void Network::draft(size_t columns, bool picks) {
  const DraftWeights& own = *weights_.drafts;
  device_.run(Multiply{hidden_, columns, {}, {into(own.entry, stream_)}});
  attend(own.layer, memories_.back(), columns);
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
    case Step::advance_drafts:
    case Step::draft:
      return draft(columns, step == Step::draft);
  }
}

// Small steps come again and again, and are recorded.
void Network::run(Step step, size_t columns) {
  if (columns > kSmallBatch) return perform(step, columns);
  Replay& replay = replays_[{step, columns}];
  if (!replay) replay = device_.record([this, step, columns] { perform(step, columns); });
  replay();
}

}  // namespace thermite::kernels
