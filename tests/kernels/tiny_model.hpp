#pragma once

// Small GGUF files with seeded weights.

#include <filesystem>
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
  };

  std::string bytes() const;

  std::map<std::string, Value> keys;
  std::map<std::string, Stored> tensors;
};

std::uint32_t ggml_number(Type type);

inline constexpr const char* kArchitectures[] = {"llama", "qwen2", "qwen3", "qwen35"};

// Four layers, 256 wide, with a BPE vocabulary of a few hundred tokens. The matrices take the types in turn.
// `is_expanded` gives the same weights as F32. A larger scale makes it that much wider, with 16 layers, for
// timing.
ModelFile tiny_model(const std::string& architecture, const std::vector<Type>& types,
                     bool is_expanded = false, std::uint64_t seed = 1, std::uint32_t scale = 1);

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
