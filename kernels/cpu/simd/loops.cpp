// Compiled once for each instruction set, with THERMITE_ISA, THERMITE_ISA_NAME and THERMITE_LOOPS defined.

#include "cpu/simd/attention.hpp"
#include "cpu/simd/delta_rule.hpp"
#include "cpu/simd/floats.hpp"
#include "cpu/simd/gemm.hpp"
#include "cpu/simd/gemv.hpp"
#include "cpu/simd/rope.hpp"

namespace thermite::kernels::cpu {
namespace {

using namespace THERMITE_ISA;

void deliver(const float* sums, const float* second, size_t columns, const Destination& to) {
  constexpr size_t kColumnsAhead = 8;  // The processor does not foresee so long a stride.
  for (size_t column = 0; column < columns; ++column) {
    for (size_t row = 0; row < to.rows; row += kLanes) {
      const size_t left = to.rows - row;
      float* out = to.out + column * to.column_stride + row;
      __builtin_prefetch(out + kColumnsAhead * to.column_stride, 1);
      auto values = load<Floats>(sums + column * kPanelRows + row);
      if (to.bias != nullptr) values += load_some(to.bias + row, left);
      if (to.combine == Multiply::Combine::add) values += load_some(out, left);
      if (to.combine == Multiply::Combine::swiglu)
        values = silu(values) * load<Floats>(second + column * kPanelRows + row);
      store_some(out, values, left);
    }
  }
}

void add_scaled(const float* in, size_t width, float factor, float* sums) {
  for (size_t i = 0; i < width; i += kLanes)
    store(sums + i, fma(load<Floats>(in + i), splat(factor), load<Floats>(sums + i)));
}

// As a matrix is read: in several streams that are fetched ahead, and that start at different places in a
// page.
std::uint32_t stream(const std::byte* memory, size_t bytes) {
  constexpr size_t kPage = 4096;
  const size_t pages = bytes / kFloatPlanes / kPage;
  const size_t part = pages == 0 ? 0 : pages * kPage - kPlaneSkew;
  Bits seen{};
  for (size_t at = 0; at < part; at += kVectorBytes) {
    THERMITE_UNROLL
    for (size_t i = 0; i < kFloatPlanes; ++i) {
      fetch_ahead(memory + i * part + at);
      seen |= load<Bits>(memory + i * part + at);
    }
  }
  for (size_t at = kFloatPlanes * part; at + kVectorBytes <= bytes; at += kVectorBytes)
    seen |= load<Bits>(memory + at);
  return as<std::uint32_t>(sum_of(as<Floats>(seen)));
}

}  // namespace

const Loops THERMITE_LOOPS{.name = THERMITE_ISA_NAME,
                           .lanes = kLanes,
                           .gemm_columns = kGemmStep,
                           .normalise = normalise,
                           .add_scaled = add_scaled,
                           .make_spans = make_spans,
                           .make_chunks = make_chunks,
                           .gemv = gemv,
                           .gemm = gemm,
                           .multiply_floats = multiply_floats,
                           .deliver = deliver,
                           .rope = rope,
                           .remember = remember,
                           .attend = attend,
                           .convolve = convolve,
                           .recur = recur,
                           .stream = stream};

}  // namespace thermite::kernels::cpu
