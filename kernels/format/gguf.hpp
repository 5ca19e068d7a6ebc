#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "thermite/tensor.hpp"

namespace thermite::kernels {

// A GGUF file of version 2 or 3, mapped into memory, with its other parts if it is split. Every count, size
// and offset is checked against the file when it opens. All that goes wrong throws Error.
class Gguf {
 public:
  // With only the header, the rest of the file may be missing, and the tensors have no data.
  enum class Extent : std::uint8_t { whole, header };

  explicit Gguf(const std::filesystem::path& file, Extent extent = Extent::whole);

  bool has(std::string_view key) const { return values_.contains(key); }
  // Without `otherwise`, the key must be there. A flag is a number.
  double number(std::string_view key, std::optional<double> otherwise = {}) const;
  std::string_view text(std::string_view key, std::optional<std::string_view> otherwise = {}) const;
  // Empty if the key is not there.
  std::vector<double> numbers(std::string_view key) const;
  std::vector<std::string_view> texts(std::string_view key) const;

  std::vector<std::string_view> tensor_names() const;
  bool has_tensor(std::string_view name) const { return tensors_.contains(name); }
  Tensor tensor(std::string_view name) const;

  // What was read stops counting as this process's memory. It can be read again.
  void release(std::string_view name) const;
  void release() const;

 private:
  struct Value {
    std::uint32_t type = 0;
    bool is_list = false;
    std::uint64_t count = 1;
    std::string_view bytes;
  };
  struct Mapping {
    std::shared_ptr<void> owner;
    std::string_view bytes;
  };
  class Reader;

  Gguf() = default;
  void read_part(const std::filesystem::path& file, Extent extent);
  void add_other_parts(const std::string& first, std::size_t parts, Extent extent);
  void read_values(Reader& reader, std::uint64_t count);
  void read_tensors(Reader& reader, std::uint64_t count, Extent extent);
  const Value* find(std::string_view key, bool is_text, bool is_list) const;

  std::vector<Mapping> mappings_;
  std::map<std::string_view, Value> values_;
  std::map<std::string_view, Tensor> tensors_;
};

// A name from a file, quoted, short and safe to print.
std::string quote(std::string_view name);

}  // namespace thermite::kernels
