#include "model/weights.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "format/blocks.hpp"

namespace thermite::kernels {
namespace {

using std::size_t;
using std::to_string;

// Without a device, it only checks the tensors' shapes and notes them.
class Loader {
 public:
  Loader(const Gguf& file, const Architecture& model, Device* device, bool reads)
      : file_(file), model_(model), device_(device), reads_(reads) {}

  Weights load(const Share& share) {
    weights_.share = share;
    check(kEmbedding, model_.vocabulary, model_.width);
    // The largest first, so that its pages in the file never come on top of all other weights.
    if (share.has_head)
      weights_.head = {norm("output_norm", model_.width),
                       product(file_.has_tensor("output.weight") ? "output" : "token_embd", model_.vocabulary,
                               model_.width)};
    std::vector<float> frequencies = model_.frequencies;
    if (file_.has_tensor("rope_freqs.weight")) {
      const std::vector<float> factors = floats("rope_freqs.weight", 1, frequencies.size());
      for (size_t i = 0; i < factors.size(); ++i) frequencies[i] /= factors[i];
    }
    weights_.frequencies = put(frequencies, frequencies.size());
    for (size_t index = share.first_layer; index < share.end_layer; ++index)
      weights_.layers.push_back(layer(index));
    is_for_each_token_ = false;
    if (share.has_drafts) weights_.drafts = drafts();
    return std::move(weights_);
  }

  const std::vector<Tensor>& matrices() const { return matrices_; }

  // To leave one out would give wrong text without a word.
  void refuse_unused(size_t blocks) const {
    for (const std::string_view name : file_.tensor_names()) {
      size_t block = 0;
      if (name.starts_with("blk.")) std::from_chars(name.data() + 4, name.data() + name.size(), block);
      const bool only_drafts = block >= blocks && file_.has(model_.name + ".nextn_predict_layers");
      if (!only_drafts && !used_.contains(name))
        throw Error("the tensor " + quote(name) + " has no known place in " + model_.name);
    }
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
        norm(at + (model_.name.starts_with("qwen35") ? "post_attention_norm" : "ffn_norm"), model_.width);
    if (model_.experts != 0) {
      layer.network =
          Experts{.used = model_.used_experts, .routed = routed_experts(at), .shared = shared_expert(at)};
    } else {
      layer.network = DenseWeights{product(at + "ffn_gate", model_.hidden, model_.width),
                                   product(at + "ffn_up", model_.hidden, model_.width),
                                   biased(at + "ffn_down", model_.width, model_.hidden)};
    }
    return layer;
  }

  Experts::Network routed_experts(const std::string& at) {
    const size_t rows = model_.experts * model_.hidden;
    const auto stack = [&](const std::string& name, size_t all_rows, size_t width) {
      return load_matrix(read(name + ".weight", all_rows, width), model_.used_experts, model_.experts);
    };
    Experts::Network network{product(at + "ffn_gate_inp", model_.experts, model_.width).matrix};
    if (const std::string both = at + "ffn_gate_up_exps.weight"; file_.has_tensor(both)) {
      const Tensor joined = read(both, 2 * rows, model_.width);
      network.gate = half_of_each_expert(joined, 0);
      network.up = half_of_each_expert(joined, 1);
    } else {
      network.gate = stack(at + "ffn_gate_exps", rows, model_.width);
      network.up = stack(at + "ffn_up_exps", rows, model_.width);
    }
    network.down = stack(at + "ffn_down_exps", model_.experts * model_.width, model_.hidden);
    return network;
  }

  const Matrix* half_of_each_expert(const Tensor& joined, size_t half) {
    std::vector<std::byte> bytes;
    for (size_t row = half * model_.hidden; reads_ && row < joined.rows; row += 2 * model_.hidden)
      bytes.insert(bytes.end(), joined.row(row), joined.row(row + model_.hidden));
    return load_matrix({joined.type, joined.rows / 2, joined.width, bytes.data()}, model_.used_experts,
                       model_.experts);
  }

  Experts::Network shared_expert(const std::string& at) {
    if (model_.shared_hidden == 0) return {};
    return {product(at + "ffn_gate_inp_shexp", 1, model_.width).matrix,
            product(at + "ffn_gate_shexp", model_.shared_hidden, model_.width).matrix,
            product(at + "ffn_up_shexp", model_.shared_hidden, model_.width).matrix,
            product(at + "ffn_down_shexp", model_.width, model_.shared_hidden).matrix};
  }

  // What the block lacks of an embedding and a head, it shares with the model.
  DraftWeights drafts() {
    const std::string at = "blk." + to_string(model_.layers) + ".nextn.";
    const auto has = [&](const char* name) { return file_.has_tensor(at + name + ".weight"); };
    const auto weight_of = [&](const std::string& name) { return floats(name + ".weight", 1, model_.width); };
    const std::string output_norm = has("shared_head_norm") ? at + "shared_head_norm" : "output_norm";
    return {has("embed_tokens") ? read(at + "embed_tokens.weight", model_.vocabulary, model_.width)
                                : file_.tensor(kEmbedding),
            weight_of(at + "enorm"),
            weight_of(at + "hnorm"),
            weight_of("output_norm"),
            weight_of(output_norm),
            product(at + "eh_proj", model_.width, 2 * model_.width),
            layer(model_.layers),
            {norm(output_norm, model_.width),
             has("shared_head_head") ? product(at + "shared_head_head", model_.vocabulary, model_.width)
                                     : weights_.head.output}};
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
             .taps = vector(at + "ssm_conv1d.weight", shape.channels(), shape.convolution),
             .alpha_bias = vector(at + "ssm_dt.bias", 1, shape.value_heads),
             .decay = vector(at + "ssm_a", 1, shape.value_heads),
             .norm = norm(at + "ssm_norm", shape.head_size)}};
  }

  Tensor check(const std::string& name, size_t rows, size_t width) {
    const Tensor shape = file_.tensor(name);
    if (shape.rows != rows || shape.width != width)
      throw Error("the tensor " + quote(name) + " is " + to_string(shape.rows) + " x " +
                  to_string(shape.width) + ", where the model's sizes call for " + to_string(rows) + " x " +
                  to_string(width));
    used_.insert(name);
    return shape;
  }

  Tensor read(const std::string& name, size_t rows, size_t width) {
    const Tensor shape = check(name, rows, width);
    if (!reads_) return shape;
    if (!last_read_.empty()) file_.release(last_read_);
    last_read_ = name;
    return read_tensor(file_, name);
  }

  // A token reads `used` of its `parts`.
  const Matrix* load_matrix(const Tensor& tensor, size_t used = 1, size_t parts = 1) {
    matrices_.push_back({tensor.type, tensor.rows, tensor.width});
    if (is_for_each_token_) {
      weights_.matrix_bytes += tensor.bytes() / parts * used;
      weights_.matrix_weights += tensor.rows * tensor.width / parts * used;
    }
    return device_ == nullptr ? nullptr : weights_.matrices.emplace_back(device_->load(tensor)).get();
  }

  Product product(const std::string& name, size_t rows, size_t width) {
    return {load_matrix(read(name + ".weight", rows, width))};
  }

  Product biased(const std::string& name, size_t rows, size_t width) {
    Product loaded = product(name, rows, width);
    if (file_.has_tensor(name + ".bias")) loaded.bias = vector(name + ".bias", 1, rows);
    return loaded;
  }

  Norm norm(const std::string& name, size_t width) {
    return {vector(name + ".weight", 1, width), model_.epsilon};
  }

  const float* vector(const std::string& name, size_t rows, size_t width) {
    return put(floats(name, rows, width), rows * width);
  }

  // Empty unless it reads.
  std::vector<float> floats(const std::string& name, size_t rows, size_t width) {
    const Tensor tensor = read(name, rows, width);
    std::vector<float> values(reads_ ? rows * width : 0);
    if (reads_) dequantise(tensor.type, tensor.data, values);
    return values;
  }

  const float* put(const std::vector<float>& values, size_t count) {
    if (device_ == nullptr) return nullptr;
    void* memory = weights_.vectors.emplace_back(device_->allocate(count * sizeof(float))).get();
    device_->upload(memory, values.data(), values.size() * sizeof(float));
    return static_cast<const float*>(memory);
  }

  const Gguf& file_;
  const Architecture& model_;
  Device* device_;
  bool reads_;
  bool is_for_each_token_ = true;
  Weights weights_;
  std::vector<Tensor> matrices_;
  std::string last_read_;
  std::set<std::string, std::less<>> used_;
};

}  // namespace

Tensor read_tensor(const Gguf& file, const std::string& name) {
  const Tensor tensor = file.tensor(name);
  if (!is_finite(tensor))
    throw Error("it is corrupt: the tensor " + quote(name) + " holds what is not a number");
  return tensor;
}

void require_room(const Device& device, std::uint64_t bytes, const std::string& what) {
  if (const std::uint64_t free = device.free_bytes(); bytes > free)
    throw Error(what + " too large for " + device.describe().id + ": it needs " +
                to_string((bytes >> 20) + 1) + " MiB, and " + to_string(free >> 20) + " MiB are free");
}

void check_tensors(const Gguf& file, const Architecture& model, bool with_drafts) {
  Loader loader(file, model, nullptr, false);
  loader.load({0, model.layers, true, with_drafts});
  loader.refuse_unused(model.layers + (with_drafts ? 1 : 0));
}

Weights outline_weights(const Gguf& file, const Architecture& model, const Share& share, Device& device) {
  return Loader(file, model, &device, false).load(share);
}

Weights load_weights(const Gguf& file, const Architecture& model, const Share& share, Device& device) {
  Loader listing(file, model, nullptr, false);
  listing.load(share);
  size_t bytes = 0;
  for (const Tensor& matrix : listing.matrices()) bytes += device.matrix_bytes(matrix);
  const std::shared_ptr<void> reserved = device.reserve(bytes);
  Weights weights = Loader(file, model, &device, true).load(share);
  file.release();
  return weights;
}

}  // namespace thermite::kernels
