#include "tiny_model.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <sstream>

#include "format/random_tensor.hpp"

namespace thermite::kernels::testing {

const char* const kTinyText =
    "The judge doesn't trust a claim: it's 12345 runs, side by side.\n\n  They'LL say \"naïve café\" costs "
    "$3.50, "
    "e\u0301te\u0301 or 日本語 and हिन्दी 🙂!\r\n\tfor (int i=0; i<=1000; ++i) {   sum += x[i];  }\n";

namespace {

template <class T>
void put(std::string& out, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    put<std::uint64_t>(out, value.size());
    out += value;
  } else {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
}

template <class T>
constexpr std::uint32_t kTag = std::is_same_v<T, std::uint32_t>  ? 4
                               : std::is_same_v<T, std::int32_t> ? 5
                               : std::is_same_v<T, float>        ? 6
                               : std::is_same_v<T, bool>         ? 7
                               : std::is_same_v<T, std::string>  ? 8
                                                                 : 9;

template <class T>
void put_value(std::string& out, const T& value) {
  put(out, kTag<T>);
  if constexpr (kTag<T> != 9) {
    put(out, value);
  } else {
    put(out, kTag<typename T::value_type>);
    put<std::uint64_t>(out, value.size());
    for (const auto& item : value) put(out, item);
  }
}

std::uint64_t aligned(std::uint64_t size) { return (size + 31) / 32 * 32; }

// Every byte, then merges of neighbours in the text, whatever words they belong to: a wrong split then shows.
void add_vocabulary(ModelFile& file, const std::string& family) {
  std::vector<std::string> tokens;
  for (int byte = 0, spare = 256; byte < 256; ++byte) {
    const int code = (byte > 32 && byte < 127) || (byte > 160 && byte != 173) ? byte : spare++;
    tokens.push_back(
        code < 128 ? std::string(1, static_cast<char>(code))
                   : std::string{static_cast<char>(0xc0 | code >> 6), static_cast<char>(0x80 | (code & 63))});
  }
  std::vector<std::string> symbols;
  for (const unsigned char byte : std::string(kTinyText)) symbols.push_back(tokens[byte]);
  std::vector<std::string> merges;
  Random random(5);
  while (tokens.size() < 600) {
    std::vector<std::string> merged = symbols;
    for (int step = 0; step < 60 && tokens.size() < 600; ++step) {
      const std::size_t at = random.bits() % (merged.size() - 1);
      if (std::ranges::count(tokens, merged[at] + merged[at + 1]) == 0) {
        merges.push_back(merged[at] + " " + merged[at + 1]);
        tokens.push_back(merged[at] + merged[at + 1]);
      }
      merged[at] += merged[at + 1];
      merged.erase(merged.begin() + static_cast<std::ptrdiff_t>(at) + 1);
    }
  }
  std::vector<std::int32_t> kinds(tokens.size(), 1);
  tokens.insert(tokens.end(), {"<|start|>", "<|im_end|>", "<think>"});
  kinds.insert(kinds.end(), {3, 3, 4});
  file.keys.insert({{"tokenizer.ggml.model", "gpt2"},
                    {"tokenizer.ggml.pre", family},
                    {"tokenizer.ggml.tokens", tokens},
                    {"tokenizer.ggml.token_type", kinds},
                    {"tokenizer.ggml.merges", merges},
                    {"tokenizer.ggml.bos_token_id", 600U},
                    {"tokenizer.ggml.eos_token_id", 601U}});
}

class Maker {
 public:
  Maker(std::string architecture, const ModelSizes& sizes, Mix mix, bool is_expanded, std::uint64_t seed)
      : name_(std::move(architecture)),
        sizes_(sizes),
        mix_(std::move(mix)),
        is_expanded_(is_expanded),
        random_(seed) {
    if (sizes_.head_size == 0) sizes_.head_size = is_qwen3() ? 128 : 64;
  }

  ModelFile make() {
    add_keys();
    add_vocabulary(file_, name_ == "llama" ? "llama-bpe" : is_hybrid() ? "qwen35" : "qwen2");
    matrix("token_embd", sizes_.vocabulary, sizes_.width, 3);
    if (name_ != "qwen3") matrix("output", sizes_.vocabulary, sizes_.width, 3);
    norm("output_norm", sizes_.width);
    if (name_ == "llama") store("rope_freqs.weight", 1, random_.normals(sizes_.head_size / 2, 0.2F, 2));
    for (std::uint32_t layer = 0; layer < sizes_.layers + (sizes_.has_drafts ? 1 : 0); ++layer) {
      const std::string at = "blk." + std::to_string(layer) + ".";
      norm(at + "attn_norm", sizes_.width);
      norm(at + (is_hybrid() ? "post_attention_norm" : "ffn_norm"), sizes_.width);
      has_experts() ? add_experts(at, layer) : add_network(at, "", sizes_.hidden, 1);
      const bool is_recurrent =
          is_hybrid() && layer < sizes_.layers && (layer + 1) % sizes_.attention_interval != 0;
      is_recurrent ? add_delta(at) : add_attention(at);
      if (layer < sizes_.layers) continue;
      matrix(at + "nextn.eh_proj", sizes_.width, 2 * sizes_.width);
      for (const char* name : {"enorm", "hnorm", "shared_head_norm"})
        norm(at + "nextn." + name, sizes_.width);
    }
    return std::move(file_);
  }

 private:
  static constexpr std::uint32_t kExperts = 5;
  static constexpr std::uint32_t kExpertHidden = 256;

  bool is_qwen3() const { return name_.starts_with("qwen3"); }
  bool is_hybrid() const { return name_.starts_with("qwen35"); }
  bool has_experts() const { return name_.ends_with("moe"); }

  void key(const std::string& name, ModelFile::Value value) {
    file_.keys[name_ + "." + name] = std::move(value);
  }

  void add_keys() {
    file_.keys["general.architecture"] = name_;
    key("block_count", sizes_.layers + (sizes_.has_drafts ? 1 : 0));
    if (sizes_.has_drafts) key("nextn_predict_layers", 1U);
    key("context_length", sizes_.context);
    key("embedding_length", sizes_.width);
    key("feed_forward_length", sizes_.hidden);
    key("attention.head_count", sizes_.heads);
    key("attention.head_count_kv", sizes_.cache_heads);
    key("attention.key_length", sizes_.head_size);
    key("attention.value_length", sizes_.head_size);
    key("attention.layer_norm_rms_epsilon", 1e-6F);
    key("rope.freq_base", 50000.0F);
    if (!is_qwen3()) key(name_ == "llama" ? "rope.scale_linear" : "rope.scaling.factor", 2.0F);
    key("rope.dimension_count", is_hybrid() ? 64U : sizes_.head_size);
    if (has_experts()) {
      key("expert_count", kExperts);
      // Rounding may swap the last expert that a token uses for the next. With so many, that one weighs
      // little.
      key("expert_used_count", kExperts - 1);
      key("expert_feed_forward_length", kExpertHidden);
      if (is_hybrid()) key("expert_shared_feed_forward_length", sizes_.hidden);
    }
    if (!is_hybrid()) return;
    key("rope.dimension_sections", std::vector<std::int32_t>{11, 11, 10, 0});
    key("full_attention_interval", sizes_.attention_interval);
    key("ssm.conv_kernel", 4U);
    key("ssm.state_size", sizes_.delta_size);
    key("ssm.group_count", sizes_.key_heads);
    key("ssm.time_step_rank", sizes_.value_heads);
    key("ssm.inner_size", sizes_.value_heads * sizes_.delta_size);
  }

  void add_network(const std::string& at, const std::string& ending, std::size_t hidden,
                   std::size_t experts) {
    matrix(at + "ffn_gate" + ending, hidden, sizes_.width, 1, experts);
    matrix(at + "ffn_up" + ending, hidden, sizes_.width, 1, experts);
    matrix(at + "ffn_down" + ending, sizes_.width, hidden, 1, experts);
  }

  // Every other layer of qwen35moe has its gates and ups in one tensor, as some files do.
  void add_experts(const std::string& at, std::uint32_t layer) {
    const float deviation = 1 / std::sqrt(static_cast<float>(sizes_.width));
    store(at + "ffn_gate_inp.weight", kExperts, random_.normals(kExperts * sizes_.width, 2 * deviation));
    if (is_hybrid() && layer % 2 == 1) {
      matrix(at + "ffn_gate_up_exps", 2 * kExpertHidden, sizes_.width, 1, kExperts);
      matrix(at + "ffn_down_exps", sizes_.width, kExpertHidden, 1, kExperts);
    } else {
      add_network(at, "_exps", kExpertHidden, kExperts);
    }
    if (!is_hybrid()) return;
    store(at + "ffn_gate_inp_shexp.weight", 1, random_.normals(sizes_.width, deviation));
    add_network(at, "_shexp", sizes_.hidden, 1);
  }

  void add_delta(const std::string& at) {
    const std::size_t inner = sizes_.value_heads * sizes_.delta_size;
    const std::size_t channels = inner + 2 * sizes_.key_heads * sizes_.delta_size;
    matrix(at + "attn_qkv", channels, sizes_.width);
    matrix(at + "attn_gate", inner, sizes_.width);
    matrix(at + "ssm_alpha", sizes_.value_heads, sizes_.width);
    matrix(at + "ssm_beta", sizes_.value_heads, sizes_.width);
    matrix(at + "ssm_out", sizes_.width, inner);
    store(at + "ssm_conv1d.weight", channels, random_.normals(4 * channels, 0.5F));
    store(at + "ssm_dt.bias", 1, random_.normals(sizes_.value_heads));
    store(at + "ssm_a", 1, random_.normals(sizes_.value_heads, 0.03F, -0.15F));
    norm(at + "ssm_norm", sizes_.delta_size);
  }

  void add_attention(const std::string& at) {
    const std::size_t inner = sizes_.heads * sizes_.head_size;
    const std::size_t cached = sizes_.cache_heads * sizes_.head_size;
    for (const auto& [name, rows] :
         {std::pair{"attn_q", (is_hybrid() ? 2 : 1) * inner}, {"attn_k", cached}, {"attn_v", cached}}) {
      matrix(at + name, rows, sizes_.width);
      if (name_ == "qwen2") store(at + name + ".bias", 1, random_.normals(rows, 0.5F));
    }
    matrix(at + "attn_output", sizes_.width, inner);
    if (is_qwen3()) norm(at + "attn_q_norm", sizes_.head_size);
    if (is_qwen3()) norm(at + "attn_k_norm", sizes_.head_size);
  }

  void store(const std::string& name, std::size_t rows, const std::vector<float>& values) {
    const auto bytes = std::as_bytes(std::span(values));
    file_.tensors[name] = {0, rows, values.size() / rows, {bytes.begin(), bytes.end()}};
  }

  void norm(const std::string& name, std::size_t width) {
    store(name + ".weight", 1, random_.normals(width, 0.2F, 1));
  }

  void matrix(const std::string& name, std::size_t rows, std::size_t width, float gain = 1,
              std::size_t experts = 1) {
    const Type type = mix_(name);
    rows *= experts;
    const std::size_t distinct = rows * width > (1 << 20) && rows % 64 == 0 ? 64 : rows;
    ModelFile::Stored& stored = file_.tensors[name + ".weight"];
    stored = {info(type).number,
              rows,
              width,
              random_weights(type, distinct * width, gain / std::sqrt(static_cast<float>(width)), random_),
              experts,
              rows / distinct};
    if (!is_expanded_) return;
    std::vector<float> values(distinct * width);
    dequantise(type, stored.data.data(), values);
    const auto bytes = std::as_bytes(std::span(values));
    stored.type = 0;
    stored.data.assign(bytes.begin(), bytes.end());
  }

  std::string name_;
  ModelSizes sizes_;
  Mix mix_;
  bool is_expanded_;
  Random random_;
  ModelFile file_;
};

}  // namespace

void ModelFile::write(std::ostream& out, Form form) const {
  std::string header = "GGUF";
  put<std::uint32_t>(header, 3);
  put<std::uint64_t>(header, tensors.size());
  put<std::uint64_t>(header, keys.size());
  for (const auto& [key, value] : keys) {
    put(header, key);
    std::visit([&](const auto& held) { put_value(header, held); }, value);
  }
  std::map<std::string, std::uint64_t> offsets;
  std::vector<const Stored*> written;
  std::uint64_t end = 0;
  for (const auto& [name, tensor] : tensors) {
    put(header, name);
    put<std::uint32_t>(header, tensor.experts == 1 ? 2 : 3);
    put(header, tensor.width);
    put(header, tensor.rows / tensor.experts);
    if (tensor.experts != 1) put(header, tensor.experts);
    put(header, tensor.type);
    const bool is_shared = form == Form::shared_layers && name.starts_with("blk.");
    const auto [place, is_new] =
        offsets.emplace(is_shared ? std::to_string(tensor.type) + name.substr(name.find('.', 4)) : name, end);
    put(header, place->second);
    if (!is_new) continue;
    written.push_back(&tensor);
    end += aligned(tensor.data.size() * tensor.repeats);
  }
  header.resize(aligned(header.size()));
  out << header;
  if (form == Form::header) return;
  for (const Stored* tensor : written) {
    const std::string_view data(reinterpret_cast<const char*>(tensor->data.data()), tensor->data.size());
    for (std::uint64_t i = 0; i < tensor->repeats; ++i) out << data;
    out << std::string(aligned(data.size() * tensor->repeats) - data.size() * tensor->repeats, 0);
  }
}

std::string ModelFile::bytes(Form form) const {
  std::ostringstream out;
  write(out, form);
  return std::move(out).str();
}

Mix in_turn(std::vector<Type> types) {
  return [types = std::move(types), turn = std::size_t{0}](const std::string&) mutable {
    return types[turn++ % types.size()];
  };
}

std::vector<Type> all_types() { return {std::begin(kTypes), std::end(kTypes)}; }

ModelFile random_model(const std::string& architecture, const ModelSizes& sizes, const Mix& mix,
                       bool is_expanded, std::uint64_t seed) {
  return Maker(architecture, sizes, mix, is_expanded, seed).make();
}

Mix published_mix(const std::string& name) {
  // How many of the layers' 400 large matrices have each type, beside Q4_0 or IQ4_XS.
  const std::map<std::string, std::vector<std::pair<Type, int>>> counts = {
      {"Q4_0", {}},
      {"UD-IQ4_XS", {{Type::iq3_s, 109}, {Type::iq3_xxs, 10}, {Type::q4_k, 40}, {Type::q5_k, 20}}},
      {"UD-Q3_K_XL",
       {{Type::iq3_s, 111}, {Type::iq3_xxs, 34}, {Type::iq2_s, 14}, {Type::iq2_xs, 7}, {Type::q3_k, 67}}}};
  std::vector<Type> others;
  for (const auto& [type, count] : counts.at(name)) others.insert(others.end(), count, type);
  const bool is_plain = others.empty();
  others.resize(400, is_plain ? Type::q4_0 : Type::iq4_xs);
  return [others, is_plain, turn = std::size_t{0}](const std::string& tensor) mutable {
    if (tensor == "token_embd") return is_plain ? Type::q4_0 : Type::q3_k;
    if (tensor == "output") return is_plain ? Type::q6_k : Type::q5_k;
    if (tensor.ends_with("ssm_alpha") || tensor.ends_with("ssm_beta")) return Type::f32;
    if (tensor.starts_with("blk.64."))
      return is_plain && !tensor.ends_with("eh_proj") ? Type::q5_k : Type::q6_k;
    if (is_plain && tensor.ends_with("ssm_out")) return Type::q5_k;
    if (is_plain && tensor.ends_with("ffn_down") && std::stoi(tensor.substr(4)) < 8) return Type::q4_1;
    return others[turn++ * 97 % others.size()];  // Scattered, so that a layer has several types.
  };
}

TemporaryFile::TemporaryFile(const std::string& bytes) {
  std::string name = std::filesystem::temp_directory_path() / "thermite-model-XXXXXX";
  close(mkstemp(name.data()));
  path = name;
  std::ofstream(path, std::ios::binary) << bytes;
}

TemporaryFile::~TemporaryFile() { unlink(path.c_str()); }

}  // namespace thermite::kernels::testing
