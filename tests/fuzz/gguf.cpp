// The head of a GGUF file. Zeros follow it as the weights, so that mutations are not spent on those.

#include <unistd.h>

#include "base/files.hpp"
#include "base/units.hpp"
#include "fuzz/targets.hpp"
#include "thermite/model.hpp"
#include "tiny_model.hpp"

namespace thermite::fuzz {
namespace {

using kernels::testing::ModelFile;

constexpr std::size_t kWeightBytes = 2 * kMiB;

bool accepts(std::string_view head) try {
  static const auto device = kernels::open_device("cpu", 1);
  const Fd file = memory_file();
  write_all(file.get(), head);
  const std::size_t weights = head.size() % 16 == 15 ? 0 : kWeightBytes;  // Some files are cut short.
  require(ftruncate(file.get(), static_cast<off_t>(head.size() + weights)) == 0, "the file is made");
  const std::string path = path_of(file);
  kernels::fit(path, std::vector{kMiB, kGiB}, {.context = 64, .drafts = true});
  const kernels::Model model(path, {device.get()}, {.context = 4, .drafts = true});
  std::vector<kernels::Token> prompt = model.encode(kernels::testing::kTinyText);
  model.decode(prompt);
  prompt.resize(1);
  model.decode(kernels::generate(model, prompt, {.tokens = 3, .drafts = 1}).tokens);
  return true;
} catch (const kernels::Error&) {
  return false;
}

// With only its first and last layers.
std::string head_of(ModelFile model, const std::string& architecture) {
  model.keys[architecture + ".block_count"] = 2U;
  if (architecture.starts_with("qwen35")) model.keys[architecture + ".full_attention_interval"] = 2U;
  std::size_t weights = 0;
  for (const auto& [name, tensor] : std::exchange(model.tensors, {})) {
    if (name.starts_with("blk.1") || name.starts_with("blk.2")) continue;
    model.tensors[name.starts_with("blk.3") ? "blk.1" + name.substr(5) : name] = tensor;
    weights += (tensor.data.size() + 31) / 32 * 32;
  }
  const std::string bytes = model.bytes();
  return bytes.substr(0, bytes.size() - weights);
}

std::vector<std::string> seeds() {
  using kernels::Type;
  std::vector<std::string> heads;
  for (const char* architecture : kernels::testing::kArchitectures)
    heads.push_back(head_of(
        kernels::testing::tiny_model(architecture, {Type::q4_0, Type::q3_k, Type::iq2_xs, Type::iq1_m}),
        architecture));
  heads.push_back(kernels::testing::random_model("qwen35",
                                                 {.layers = 1, .attention_interval = 1, .has_drafts = true},
                                                 kernels::testing::in_turn({Type::iq2_xs}))
                      .bytes(ModelFile::Form::header));
  ModelFile pieces = kernels::testing::tiny_model("llama", {Type::q4_k});
  auto& tokens = std::get<std::vector<std::string>>(pieces.keys["tokenizer.ggml.tokens"]);
  auto& kinds = std::get<std::vector<std::int32_t>>(pieces.keys["tokenizer.ggml.token_type"]);
  for (int byte = 0; byte < 256; ++byte) {
    tokens[byte] = std::string("<0x") + "0123456789ABCDEF"[byte / 16] + "0123456789ABCDEF"[byte % 16] + ">";
    kinds[byte] = 6;
  }
  pieces.keys["tokenizer.ggml.model"] = std::string("llama");
  pieces.keys["tokenizer.ggml.scores"] = std::vector<float>(tokens.size());
  pieces.keys.erase("tokenizer.ggml.merges");
  heads.push_back(head_of(pieces, "llama"));
  return heads;
}

}  // namespace

const Target kGguf{"gguf", accepts, seeds};

}  // namespace thermite::fuzz
