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

enum class Type : std::uint8_t {
  f32,
  f16,
  q8_0,
  q4_0,
  q3_k,
  q4_k,
  q5_k,
  q6_k,
  q2_k,
  q4_1,
  q5_0,
  q5_1,
  iq4_nl,
  iq4_xs,
  iq3_s,
  iq3_xxs,
  iq2_s,
  iq2_xs,
  iq2_xxs,
  iq1_m,
  iq1_s,
  bf16
};

inline constexpr Type kTypes[] = {Type::f32,     Type::f16,   Type::q8_0,   Type::q4_0,    Type::q3_k,
                                  Type::q4_k,    Type::q5_k,  Type::q6_k,   Type::q2_k,    Type::q4_1,
                                  Type::q5_0,    Type::q5_1,  Type::iq4_nl, Type::iq4_xs,  Type::iq3_s,
                                  Type::iq3_xxs, Type::iq2_s, Type::iq2_xs, Type::iq2_xxs, Type::iq1_m,
                                  Type::iq1_s,   Type::bf16};

struct TypeInfo {
  std::string_view name;  // As llama.cpp writes it: Q4_K.
  std::size_t block_weights;
  std::size_t block_bytes;
  std::uint32_t number;  // In a GGUF file.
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
