#include "model/network.hpp"

#include <algorithm>
#include <bit>

namespace thermite::kernels {
namespace {

using std::size_t;
using Combine = Multiply::Combine;

constexpr size_t kHeader = 16;  // Floats, to keep the stream on a cache line.
constexpr size_t kLastPositionAt = 4;

Product into(Product product, float* out) {
  product.out = out;
  return product;
}

}  // namespace

Network::Network(const Architecture& model, const Weights& weights, Device& device,
                 const SessionOptions& options)
    : model_(model),
      weights_(weights),
      device_(device),
      cache_{options.cache, model.cache_heads, model.head_size, options.context} {
  const auto state_bytes = [&](size_t layer) {
    return model.is_recurrent(layer) ? model.delta.state_bytes() : device.cache_bytes(cache_);
  };
  std::uint64_t needed = 0;
  for (size_t layer = 0; layer < model.layers; ++layer) needed += state_bytes(layer);
  require_room(device, needed, "a context of " + std::to_string(options.context) + " tokens is");
  for (size_t layer = 0; layer < model.layers; ++layer)
    memories_.push_back({floats((state_bytes(layer) + 3) / 4),
                         model.is_recurrent(layer) ? delta_inputs(kSmallBatch) : DeltaInputs{}});

  const size_t columns = std::min(kBatch, options.context);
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
  hidden_ = floats(columns * model.hidden);
  logits_ = floats(kSmallBatch * weights.embedding.rows);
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
  for (size_t layer = 0; layer < model_.layers; ++layer) {
    if (model_.is_recurrent(layer)) device_.clear(memories_[layer].state, model_.delta.state_bytes());
  }
}

void Network::feed(std::span<const Token> tokens, size_t position) {
  staged_.resize(kHeader + tokens.size() * model_.width);
  staged_[0] = std::bit_cast<float>(static_cast<std::int32_t>(position));
  staged_[kLastPositionAt] = std::bit_cast<float>(static_cast<std::int32_t>(position + tokens.size() - 1));
  for (size_t i = 0; i < tokens.size(); ++i)
    dequantise(weights_.embedding.type, weights_.embedding.row(tokens[i]),
               {&staged_[kHeader + i * model_.width], model_.width});
  device_.upload(first_position_, staged_.data(), staged_.size() * sizeof(float));
}

std::vector<Token> Network::picks(size_t count) {
  std::vector<Token> tokens(count);
  device_.download(tokens.data(), picks_, count * sizeof(Token));
  return tokens;
}

void Network::download_logits(std::span<float> out) {
  device_.download(out.data(), logits_, out.size_bytes());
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

void Network::pass(size_t columns, size_t first_wanted, bool advances) {
  for (size_t index = 0; index < model_.layers; ++index) {
    const Layer& layer = weights_.layers[index];
    model_.is_recurrent(index) ? recur(layer, memories_[index], columns, advances)
                               : attend(layer, memories_[index], columns);
    const size_t first = index + 1 == model_.layers ? first_wanted : 0;
    const size_t count = columns - first;
    if (count == 0) break;
    float* stream = stream_ + first * model_.width;
    device_.run(Multiply{mixed_ + first * layer.mixer_output.matrix->width,
                         count,
                         {},
                         {into(layer.mixer_output, stream)},
                         Combine::add});
    device_.run(
        Multiply{stream, count, layer.network_norm, {into(layer.gate, hidden_), layer.up}, Combine::swiglu});
    device_.run(Multiply{hidden_, count, {}, {into(layer.down, stream)}, Combine::add});
  }
}

void Network::find_logits(size_t first, size_t count) {
  device_.run(Multiply{
      stream_ + first * model_.width, count, weights_.output_norm, {into(weights_.output, logits_)}});
}

void Network::pick(size_t count, bool is_last, const Sampling& sampling) {
  device_.run(Sample{logits_, picks_, count, weights_.embedding.rows, sampling,
                     is_last ? last_position_ : first_position_});
}

void Network::catch_up(size_t columns) {
  for (size_t index = 0; index < model_.layers; ++index) {
    if (model_.is_recurrent(index))
      device_.run(delta_rule(weights_.layers[index], memories_[index], memories_[index].kept, columns));
  }
}

}  // namespace thermite::kernels
