#include "tiny_model.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>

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

void align(std::string& out) { out.resize((out.size() + 31) / 32 * 32); }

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

}  // namespace

std::string ModelFile::bytes() const {
  std::string out = "GGUF";
  put<std::uint32_t>(out, 3);
  put<std::uint64_t>(out, tensors.size());
  put<std::uint64_t>(out, keys.size());
  for (const auto& [key, value] : keys) {
    put(out, key);
    std::visit([&](const auto& held) { put_value(out, held); }, value);
  }
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    put(out, name);
    put<std::uint32_t>(out, 2);
    put(out, tensor.width);
    put(out, tensor.rows);
    put(out, tensor.type);
    put<std::uint64_t>(out, data.size());
    data.append(reinterpret_cast<const char*>(tensor.data.data()), tensor.data.size());
    align(data);
  }
  align(out);
  return out + data;
}

std::uint32_t ggml_number(Type type) {
  constexpr std::uint32_t kNumbers[] = {0, 1, 8, 2, 11, 12, 13, 14};
  return kNumbers[static_cast<int>(type)];
}

ModelFile tiny_model(const std::string& architecture, const std::vector<Type>& types, bool is_expanded,
                     std::uint64_t seed, std::uint32_t scale) {
  const std::uint32_t wide = 256 * scale;
  const std::uint32_t layers = scale == 1 ? 4 : 16;
  const std::uint32_t heads = 4 * scale;
  const bool is_hybrid = architecture == "qwen35";
  const bool is_qwen3 = architecture.starts_with("qwen3");
  const std::uint32_t head = is_qwen3 ? 128 : 64;
  ModelFile file{.keys = {{"general.architecture", architecture}}};
  const auto key = [&](const std::string& name, ModelFile::Value value) {
    file.keys[architecture + "." + name] = std::move(value);
  };
  key("block_count", layers);
  key("context_length", 1024U);
  key("embedding_length", wide);
  key("feed_forward_length", 2 * wide);
  key("attention.head_count", heads);
  key("attention.head_count_kv", heads / 2);
  key("attention.key_length", head);
  key("attention.value_length", head);
  key("attention.layer_norm_rms_epsilon", 1e-6F);
  key("rope.freq_base", 50000.0F);
  if (!is_qwen3) key(architecture == "llama" ? "rope.scale_linear" : "rope.scaling.factor", 2.0F);
  key("rope.dimension_count", is_hybrid ? 64U : head);
  if (is_hybrid) {
    key("rope.dimension_sections", std::vector<std::int32_t>{11, 11, 10, 0});
    key("full_attention_interval", 4U);
    key("ssm.conv_kernel", 4U);
    key("ssm.state_size", 64U);
    key("ssm.group_count", heads / 2);
    key("ssm.time_step_rank", heads);
    key("ssm.inner_size", wide);
  }
  add_vocabulary(file, architecture == "llama" ? "llama-bpe" : is_hybrid ? "qwen35" : "qwen2");

  Random random(seed);
  const auto store = [&](const std::string& name, std::size_t rows, const std::vector<float>& values) {
    const auto bytes = std::as_bytes(std::span(values));
    file.tensors[name] = {0, rows, values.size() / rows, {bytes.begin(), bytes.end()}};
  };
  const auto norm = [&](const std::string& name, std::size_t width) {
    store(name + ".weight", 1, random.normals(width, 0.2F, 1));
  };
  std::size_t turn = 0;
  const auto matrix = [&](const std::string& name, std::size_t rows, std::size_t width, float gain = 1) {
    const Type type = types[turn++ % types.size()];
    const std::vector<std::byte> data =
        random_weights(type, rows * width, gain / std::sqrt(static_cast<float>(width)), random);
    std::vector<float> values(rows * width);
    dequantise(type, data.data(), values);
    file.tensors[name + ".weight"] = {ggml_number(type), rows, width, data};
    if (is_expanded) store(name + ".weight", rows, values);
  };
  matrix("token_embd", 603, wide, 3);
  if (architecture != "qwen3") matrix("output", 603, wide, 3);
  norm("output_norm", wide);
  if (architecture == "llama") store("rope_freqs.weight", 1, random.normals(head / 2, 0.2F, 2));
  for (std::uint32_t layer = 0; layer < layers; ++layer) {
    const std::string at = "blk." + std::to_string(layer) + ".";
    norm(at + "attn_norm", wide);
    norm(at + (is_hybrid ? "post_attention_norm" : "ffn_norm"), wide);
    matrix(at + "ffn_gate", 2 * wide, wide);
    matrix(at + "ffn_up", 2 * wide, wide);
    matrix(at + "ffn_down", wide, 2 * wide);
    if (is_hybrid && layer % 4 < 3) {
      matrix(at + "attn_qkv", 2 * wide, wide);
      matrix(at + "attn_gate", wide, wide);
      matrix(at + "ssm_alpha", heads, wide);
      matrix(at + "ssm_beta", heads, wide);
      matrix(at + "ssm_out", wide, wide);
      store(at + "ssm_conv1d.weight", 2 * wide, random.normals(8 * wide, 0.5F));
      store(at + "ssm_dt.bias", 1, random.normals(heads));
      store(at + "ssm_a", 1, random.normals(heads, 0.03F, -0.15F));
      norm(at + "ssm_norm", 64);
      continue;
    }
    for (const auto& [name, rows] : {std::pair{"attn_q", (is_hybrid ? 2 : 1) * heads * head},
                                     {"attn_k", heads / 2 * head},
                                     {"attn_v", heads / 2 * head}}) {
      matrix(at + name, rows, wide);
      if (architecture == "qwen2") store(at + name + ".bias", 1, random.normals(rows, 0.5F));
    }
    matrix(at + "attn_output", wide, heads * head);
    if (is_qwen3) norm(at + "attn_q_norm", head);
    if (is_qwen3) norm(at + "attn_k_norm", head);
  }
  return file;
}

TemporaryFile::TemporaryFile(const std::string& bytes) {
  std::string name = std::filesystem::temp_directory_path() / "thermite-model-XXXXXX";
  close(mkstemp(name.data()));
  path = name;
  std::ofstream(path, std::ios::binary) << bytes;
}

TemporaryFile::~TemporaryFile() { unlink(path.c_str()); }

}  // namespace thermite::kernels::testing
