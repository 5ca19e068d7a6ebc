#pragma once

// GGUF files with seeded weights.

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "thermite/tensor.hpp"

namespace thermite::kernels::testing {

// A file's contents, open to any change before it is written.
struct ModelFile {
  using Value = std::variant<std::uint32_t, float, bool, std::string, std::vector<std::int32_t>,
                             std::vector<float>, std::vector<std::string>>;
  struct Stored {
    std::uint32_t type = 0;  // ggml's number.
    std::uint64_t rows = 0;
    std::uint64_t width = 0;
    std::vector<std::byte> data;
    std::uint64_t experts = 1;  // Among which the rows are divided.
    std::uint64_t repeats = 1;  // Of the data.
  };
  // With shared layers, tensors that differ only in their layer's number have the same bytes in the file.
  enum class Form : std::uint8_t { whole, header, shared_layers };

  void write(std::ostream& out, Form form = Form::whole) const;
  std::string bytes(Form form = Form::whole) const;

  std::map<std::string, Value> keys;
  std::map<std::string, Stored> tensors;
};

inline constexpr const char* kArchitectures[] = {"llama",  "qwen2",    "qwen3",
                                                 "qwen35", "qwen3moe", "qwen35moe"};

struct ModelSizes {
  std::uint32_t layers = 4;
  std::uint32_t width = 256;
  std::uint32_t hidden = 512;
  std::uint32_t heads = 4;
  std::uint32_t cache_heads = 2;
  std::uint32_t head_size = 0;  // 0 takes what is usual for the architecture.
  std::uint32_t attention_interval = 4;
  std::uint32_t key_heads = 2;
  std::uint32_t value_heads = 4;
  std::uint32_t delta_size = 64;
  std::uint32_t vocabulary = 603;  // The tokeniser always has 603.
  bool has_drafts = false;
  std::uint32_t context = 1024;
};

// Qwen3.8-27B.
inline constexpr ModelSizes k27B{64, 5120, 17408, 24, 4, 256, 4, 16, 48, 128, 248320, true, 262144};

// Gives a matrix's type from its name, which lacks ".weight".
using Mix = std::function<Type(const std::string& name)>;
Mix in_turn(std::vector<Type> types);
std::vector<Type> all_types();

// With a BPE vocabulary of a few hundred tokens. `is_expanded` gives the same weights as F32. A large matrix
// repeats its first rows.
ModelFile random_model(const std::string& architecture, const ModelSizes& sizes, const Mix& mix,
                       bool is_expanded = false, std::uint64_t seed = 1);

// The matrices take the types in turn.
inline ModelFile tiny_model(const std::string& architecture, const std::vector<Type>& types,
                            bool is_expanded = false, std::uint64_t seed = 1) {
  return random_model(architecture, {}, in_turn(types), is_expanded, seed);
}

// Types for the 27B that have the counts and the size of unsloth's Q4_0, UD-IQ4_XS or UD-Q3_K_XL. Which
// tensor has which type is our guess.
Mix published_mix(const std::string& name);

// Exists while this lives.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& bytes);
  explicit TemporaryFile(const ModelFile& model) : TemporaryFile(model.bytes()) {}
  TemporaryFile(const TemporaryFile&) = delete;
  ~TemporaryFile();

  std::filesystem::path path;
};

// The text that the tiny vocabulary was made from.
extern const char* const kTinyText;

}  // namespace thermite::kernels::testing
