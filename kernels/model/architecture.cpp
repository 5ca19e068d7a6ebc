#include "model/architecture.hpp"

#include <algorithm>
#include <cmath>

namespace thermite::kernels {
namespace {

using std::size_t;
using std::to_string;

constexpr size_t kMostLayers = 1024;
constexpr size_t kMostHeads = 1024;
constexpr size_t kWidest = 1 << 18;

struct Keys {
  size_t count(const std::string& key, size_t least, size_t most,
               std::optional<double> otherwise = {}) const {
    const double value = file.number(prefix + key, otherwise);
    if (std::isnan(value) || value < static_cast<double>(least) || value > static_cast<double>(most))
      throw Error(prefix + key + " must be from " + to_string(least) + " to " + to_string(most));
    return static_cast<size_t>(value);
  }
  size_t multiple(const std::string& key, size_t step, size_t most,
                  std::optional<double> otherwise = {}) const {
    const size_t value = count(key, step, most, otherwise);
    if (value % step != 0)
      throw Error(prefix + key + " is " + to_string(value) + ", and must be a multiple of " +
                  to_string(step));
    return value;
  }
  double positive(const std::string& key, std::optional<double> otherwise = {}) const {
    const double value = file.number(prefix + key, otherwise);
    if (std::isnan(value) || value <= 0 || value >= 1e30)
      throw Error(prefix + key + " must be a positive number");
    return value;
  }

  const Gguf& file;
  std::string prefix;
};

std::vector<float> read_frequencies(const Keys& keys, size_t head_size) {
  const std::string_view scaling = keys.file.text(keys.prefix + "rope.scaling.type", "linear");
  if (scaling != "linear" && scaling != "none")
    throw Error("its RoPE scaling is " + quote(scaling) + ", and only linear is known");
  if (keys.positive("rope.scaling.attn_factor", 1) != 1)
    throw Error(keys.prefix + "rope.scaling.attn_factor must be 1");
  const std::string factor =
      keys.file.has(keys.prefix + "rope.scaling.factor") ? "rope.scaling.factor" : "rope.scale_linear";
  const double stretch =
      scaling == "linear" && keys.file.number(keys.prefix + factor, 0) != 0 ? keys.positive(factor) : 1;
  const double base = keys.positive("rope.freq_base", 10000);
  // Where qwen35 parts them into sections for images, text has the same position in each.
  std::vector<float> frequencies(keys.multiple("rope.dimension_count", 2, head_size, head_size) / 2);
  for (size_t i = 0; i < frequencies.size(); ++i)
    frequencies[i] = static_cast<float>(
        std::pow(base, -static_cast<double>(i) / static_cast<double>(frequencies.size())) / stretch);
  return frequencies;
}

DeltaShape read_delta_shape(const Keys& keys) {
  DeltaShape shape{.key_heads = keys.count("ssm.group_count", 1, kMostHeads)};
  shape.value_heads = keys.multiple("ssm.time_step_rank", shape.key_heads, kMostHeads);
  shape.head_size = keys.multiple("ssm.state_size", kHeadSizeStep, kMaxHeadSize);
  shape.convolution = keys.count("ssm.conv_kernel", 2, kMaxConvolution);
  keys.count("ssm.inner_size", shape.value_heads * shape.head_size, shape.value_heads * shape.head_size);
  return shape;
}

void read_experts(const Keys& keys, Architecture& model) {
  model.experts = keys.count("expert_count", 1, kMaxExperts);
  model.used_experts = keys.count("expert_used_count", 1, std::min(model.experts, kMaxUsedExperts));
  const double whole = keys.file.number(keys.prefix + "feed_forward_length", 0);
  model.hidden = keys.multiple("expert_feed_forward_length", kExpertSizeStep, kWidest,
                               whole / static_cast<double>(model.used_experts));
  if (model.name == "qwen35moe")
    model.shared_hidden = keys.multiple("expert_shared_feed_forward_length", kExpertSizeStep, kWidest, whole);
}

}  // namespace

Architecture read_architecture(const Gguf& file) {
  Architecture model{.name = std::string(file.text("general.architecture"))};
  constexpr std::string_view kKnown[] = {"llama", "qwen2", "qwen3", "qwen3moe", "qwen35", "qwen35moe"};
  if (std::ranges::count(kKnown, model.name) == 0)
    throw Error("its architecture is " + quote(model.name) +
                ", which is not one of llama, qwen2, qwen3, qwen3moe, qwen35 and qwen35moe");
  const Keys keys{file, model.name + "."};
  const bool has_experts = model.name.ends_with("moe");
  if (!has_experts && file.number(keys.prefix + "expert_count", 0) != 0)
    throw Error("it is a mixture of experts, and of those only qwen3moe and qwen35moe are known");

  const size_t blocks = keys.count("block_count", 1, kMostLayers);
  model.layers = blocks - keys.count("nextn_predict_layers", 0, blocks - 1, 0);
  model.width = keys.multiple("embedding_length", has_experts ? kExpertSizeStep : 4, kWidest);
  if (has_experts)
    read_experts(keys, model);
  else
    model.hidden = keys.multiple("feed_forward_length", 4, kWidest);
  model.vocabulary = file.tensor(kEmbedding).rows;
  model.context = keys.count("context_length", 1, UINT32_MAX);
  model.epsilon = static_cast<float>(keys.positive("attention.layer_norm_rms_epsilon"));

  model.heads = keys.count("attention.head_count", 1, kMostHeads);
  model.cache_heads = keys.count("attention.head_count_kv", 1, model.heads, model.heads);
  keys.multiple("attention.head_count", model.cache_heads, kMostHeads);
  const size_t usual_size = model.width / model.heads;
  model.head_size = keys.multiple("attention.key_length", kHeadSizeStep, kMaxHeadSize, usual_size);
  keys.count("attention.value_length", model.head_size, model.head_size, model.head_size);
  model.frequencies = read_frequencies(keys, model.head_size);
  model.pairs_halves = model.name != "llama";
  model.norms_heads = model.name.starts_with("qwen3");
  if (model.name.starts_with("qwen35")) {
    // Some files keep the key and drop the block.
    const std::string block = "blk." + to_string(model.layers) + ".";
    model.has_draft_block =
        blocks > model.layers && std::ranges::any_of(file.tensor_names(), [&](std::string_view name) {
          return name.starts_with(block);
        });
    model.is_gated = true;
    model.attention_interval = keys.count("full_attention_interval", 1, kMostLayers, 4);
    model.delta = read_delta_shape(keys);
  }
  return model;
}

void require_trained_for(const Architecture& model, size_t context) {
  if (context > model.context)
    throw Error(std::to_string(context) + " tokens do not fit the model's context of " +
                std::to_string(model.context));
}

}  // namespace thermite::kernels
