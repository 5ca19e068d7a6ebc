#include "model/weights.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "format/blocks.hpp"

namespace thermite::kernels {
namespace {

using std::size_t;
using std::to_string;

constexpr const char* kEmbedding = "token_embd.weight";

// It goes through the model twice: first without a device, to find any fault before minutes of loading.
class Loader {
 public:
  Loader(const Gguf& file, const Architecture& model, Device* device)
      : file_(file), model_(model), device_(device) {}

  Weights load() {
    const size_t vocabulary = file_.shape(kEmbedding).rows;
    check(kEmbedding, vocabulary, model_.width);
    if (device_ != nullptr) weights_.embedding = read(kEmbedding, weights_.widened_embedding);
    std::vector<float> frequencies = model_.frequencies;
    if (file_.has_tensor("rope_freqs.weight"))
      std::ranges::transform(frequencies, floats("rope_freqs.weight", 1, frequencies.size()),
                             frequencies.begin(), std::divides());
    weights_.frequencies = put(frequencies);
    for (size_t index = 0; index < model_.layers; ++index) weights_.layers.push_back(layer(index));
    weights_.output_norm = norm("output_norm", model_.width);
    weights_.output =
        product(file_.has_tensor("output.weight") ? "output" : "token_embd", vocabulary, model_.width);
    refuse_unused();
    return std::move(weights_);
  }

 private:
  Layer layer(size_t index) {
    const std::string at = "blk." + to_string(index) + ".";
    Layer layer{.mixer_norm = norm(at + "attn_norm", model_.width)};
    if (model_.is_recurrent(index)) {
      layer.mixer = delta(at);
      layer.mixer_output = product(at + "ssm_out", model_.width, model_.delta_width());
    } else {
      layer.mixer = attention(at);
      layer.mixer_output = biased(at + "attn_output", model_.width, model_.heads * model_.head_size);
    }
    layer.network_norm =
        norm(at + (model_.name == "qwen35" ? "post_attention_norm" : "ffn_norm"), model_.width);
    layer.gate = product(at + "ffn_gate", model_.hidden, model_.width);
    layer.up = product(at + "ffn_up", model_.hidden, model_.width);
    layer.down = biased(at + "ffn_down", model_.width, model_.hidden);
    return layer;
  }

  AttentionWeights attention(const std::string& at) {
    const size_t cached = model_.cache_heads * model_.head_size;
    return {biased(at + "attn_q", model_.query_width(), model_.width),
            biased(at + "attn_k", cached, model_.width), biased(at + "attn_v", cached, model_.width),
            model_.norms_heads ? norm(at + "attn_q_norm", model_.head_size) : Norm{},
            model_.norms_heads ? norm(at + "attn_k_norm", model_.head_size) : Norm{}};
  }

  DeltaWeights delta(const std::string& at) {
    const DeltaShape& shape = model_.delta;
    return {product(at + "attn_qkv", shape.channels(), model_.width),
            product(at + "attn_gate", model_.delta_width(), model_.width),
            product(at + "ssm_alpha", shape.value_heads, model_.width),
            product(at + "ssm_beta", shape.value_heads, model_.width),
            {.shape = shape,
             .taps = put(floats(at + "ssm_conv1d.weight", shape.channels(), shape.convolution)),
             .alpha_bias = put(floats(at + "ssm_dt.bias", 1, shape.value_heads)),
             .decay = put(floats(at + "ssm_a", 1, shape.value_heads)),
             .norm = norm(at + "ssm_norm", shape.head_size)}};
  }

  Tensor check(const std::string& name, size_t rows, size_t width) {
    const Tensor shape = file_.shape(name);
    if (shape.rows != rows || shape.width != width)
      throw Error("the tensor " + quote(name) + " is " + to_string(shape.rows) + " x " +
                  to_string(shape.width) + ", where the model's sizes call for " + to_string(rows) + " x " +
                  to_string(width));
    used_.insert(name);
    return shape;
  }

  Tensor read(const std::string& name, std::vector<std::byte>& widened) const {
    const Tensor tensor = file_.tensor(name, widened);
    if (!is_finite(tensor))
      throw Error("it is corrupt: the tensor " + quote(name) + " holds what is not a number");
    return tensor;
  }

  Product product(const std::string& name, size_t rows, size_t width) {
    weights_.matrix_bytes += check(name + ".weight", rows, width).bytes();
    weights_.matrix_weights += rows * width;
    if (device_ == nullptr) return {};
    return {weights_.matrices.emplace_back(device_->load(read(name + ".weight", widened_))).get()};
  }

  Product biased(const std::string& name, size_t rows, size_t width) {
    Product loaded = product(name, rows, width);
    if (file_.has_tensor(name + ".bias")) loaded.bias = put(floats(name + ".bias", 1, rows));
    return loaded;
  }

  Norm norm(const std::string& name, size_t width) {
    return {put(floats(name + ".weight", 1, width)), model_.epsilon};
  }

  std::vector<float> floats(const std::string& name, size_t rows, size_t width) {
    check(name, rows, width);
    const Tensor tensor = read(name, widened_);
    std::vector<float> values(rows * width);
    dequantise(tensor.type, tensor.data, values);

    return values;
  }

  const float* put(const std::vector<float>& values) {
    if (device_ == nullptr) return nullptr;
    void* memory = weights_.vectors.emplace_back(device_->allocate(values.size() * sizeof(float))).get();
    device_->upload(memory, values.data(), values.size() * sizeof(float));
    return static_cast<const float*>(memory);
  }

  // To leave one out would give wrong text without a word.
  void refuse_unused() const {
    for (const std::string_view name : file_.tensor_names()) {
      size_t layer = 0;
      if (name.starts_with("blk.")) std::from_chars(name.data() + 4, name.data() + name.size(), layer);
      const bool only_drafts = layer >= model_.layers && file_.has(model_.name + ".nextn_predict_layers");
      if (!only_drafts && !used_.contains(name))
        throw Error("the tensor " + quote(name) + " has no known place in " + model_.name);
    }
  }

  const Gguf& file_;
  const Architecture& model_;
  Device* device_;
  Weights weights_;
  std::vector<std::byte> widened_;
  std::set<std::string, std::less<>> used_;
};

}  // namespace

void require_room(const Device& device, std::uint64_t bytes, const std::string& what) {
  if (const std::uint64_t free = device.free_bytes(); bytes > free)
    throw Error(what + " too large for " + device.describe().id + ": it needs " +
                to_string((bytes >> 20) + 1) + " MiB, and " + to_string(free >> 20) + " MiB are free");
}

Weights load_weights(const Gguf& file, const Architecture& model, Device& device) {
  require_room(device, Loader(file, model, nullptr).load().matrix_bytes, "it is");
  return Loader(file, model, &device).load();
}

}  // namespace thermite::kernels
