#pragma once

// Weights as GGUF files store them.

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>

namespace thermite::kernels {

// A bad file, argument or device name, or a model that does not fit. A device's own failure is a plain
// std::runtime_error.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Type : std::uint8_t { f32, f16, q8_0, q4_0, q3_k, q4_k, q5_k, q6_k };

inline constexpr Type kTypes[] = {Type::f32,  Type::f16,  Type::q8_0, Type::q4_0,
                                  Type::q3_k, Type::q4_k, Type::q5_k, Type::q6_k};

struct TypeInfo {
  std::string_view name;  // As llama.cpp writes it: Q4_K.
  std::size_t block_weights;
  std::size_t block_bytes;
};
const TypeInfo& info(Type type);

// Rows of whole blocks, in host memory that someone else owns. It need not be aligned.
struct Tensor {
  Type type = Type::f32;
  std::size_t rows = 0;
  std::size_t width = 0;
  const std::byte* data = nullptr;

  std::size_t row_bytes() const { return width / info(type).block_weights * info(type).block_bytes; }
  std::size_t bytes() const { return rows * row_bytes(); }
  const std::byte* row(std::size_t index) const { return data + index * row_bytes(); }
};

// Bit for bit what ggml gives. `out` has room for whole blocks.
void dequantise(Type type, const std::byte* blocks, std::span<float> out);

}  // namespace thermite::kernels
