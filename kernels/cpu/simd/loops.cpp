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
  for (size_t column = 0; column < columns; ++column) {
    for (size_t row = 0; row < to.rows; row += kLanes) {
      const size_t left = to.rows - row;
      float* out = to.out + column * to.column_stride + row;
      auto values = load<Floats>(sums + column * kPanelRows + row);
      if (to.bias != nullptr) values += load_some(to.bias + row, left);
      if (to.combine == Multiply::Combine::add) values += load_some(out, left);
      if (to.combine == Multiply::Combine::swiglu)
        values = silu(values) * load<Floats>(second + column * kPanelRows + row);
      store_some(out, values, left);
    }
  }
}

// Several places at once, which reaches more than one does, with or without hints.
std::uint32_t stream(const std::byte* memory, size_t bytes) {
  constexpr size_t kStreams = 4;
  const size_t part = bytes / kStreams / kVectorBytes * kVectorBytes;
  Bits seen{};
  for (size_t at = 0; at < part; at += kVectorBytes) {
    THERMITE_UNROLL
    for (size_t i = 0; i < kStreams; ++i) seen |= load<Bits>(memory + i * part + at);
  }
  return as<std::uint32_t>(sum_of(as<Floats>(seen)));
}

}  // namespace

const Loops THERMITE_LOOPS{.name = THERMITE_ISA_NAME,
                           .lanes = kLanes,
                           .gemm_columns = kGemmColumns,
                           .normalise = normalise,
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
