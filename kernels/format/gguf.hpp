#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "thermite/tensor.hpp"

namespace thermite::kernels {

// A GGUF file of version 2 or 3, mapped into memory. Every count, size and offset is checked against the file
// when it opens. All that goes wrong throws Error.
class Gguf {
 public:
  explicit Gguf(const std::filesystem::path& file);

  bool has(std::string_view key) const { return values_.contains(key); }
  // Without `otherwise`, the key must be there. A flag is a number.
  double number(std::string_view key, std::optional<double> otherwise = {}) const;
  std::string_view text(std::string_view key, std::optional<std::string_view> otherwise = {}) const;
  // Empty if the key is not there.
  std::vector<double> numbers(std::string_view key) const;
  std::vector<std::string_view> texts(std::string_view key) const;

  std::vector<std::string_view> tensor_names() const;
  bool has_tensor(std::string_view name) const { return tensors_.contains(name); }
  // A type without kernels of its own is copied to `widened`, as one that has them.
  Tensor tensor(std::string_view name, std::vector<std::byte>& widened) const;
  // The same, without its data.
  Tensor shape(std::string_view name) const;

 private:
  struct Value {
    std::uint32_t type = 0;
    bool is_list = false;
    std::uint64_t count = 1;
    std::string_view bytes;
  };
  struct Stored {
    std::uint32_t type = 0;
    Tensor shape;
    std::uint64_t offset = 0;
  };
  class Reader;

  void read_values(Reader& reader, std::uint64_t count);
  void read_tensors(Reader& reader, std::uint64_t count);
  const Value* find(std::string_view key, bool is_text, bool is_list) const;

  std::shared_ptr<const char> mapping_;
  std::string_view file_;
  std::map<std::string_view, Value> values_;
  std::map<std::string_view, Stored> tensors_;
};

// A name from a file, quoted, short and safe to print.
std::string quote(std::string_view name);

}  // namespace thermite::kernels
