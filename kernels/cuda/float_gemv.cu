// GEMV on F16 and F32, in float: at 16 bits a weight, memory is the limit anyway. A whole block shares four
// rows, since such matrices often have few.

#include "cuda/tiles.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kFloatGemvThreads = 128;

template <unsigned kColumns>
struct FloatGemvMemory {
  alignas(16) float parts[kColumns][kLaneRows][kFloatGemvThreads + kPartPadding];
};

// Four of the weights in 16 bytes.
template <Type kType>
__device__ __forceinline__ float4 four_weights(uint4 bits, unsigned index) {
  if constexpr (kType == Type::f16) {
    return four_halves(word_of(bits, 2 * index), word_of(bits, 2 * index + 1));
  } else {
    return {__uint_as_float(bits.x), __uint_as_float(bits.y), __uint_as_float(bits.z),
            __uint_as_float(bits.w)};
  }
}

template <Type kType, unsigned kColumns>
__global__ void __launch_bounds__(kFloatGemvThreads, 6) float_gemv_kernel(Products products) {
  if (is_spare(products)) return;
  const Tile tile = find_tile(products);
  const Product& product = products.items[tile.product];
  constexpr unsigned kFours = kType == Type::f16 ? 2 : 1;
  const unsigned pitch = round_up(products.width, kFloatPadding);
  const unsigned pieces = pitch / (4 * kFours);
  const uint4* weights =
      static_cast<const uint4*>(product.weights) + std::size_t{tile.index} * kLaneRows * pieces;
  const auto* activations = static_cast<const float*>(products.activations);

  float totals[kLaneRows][kColumns] = {};
#pragma unroll 1
  for (unsigned piece = threadIdx.x; piece < pieces; piece += kFloatGemvThreads) {
    uint4 rows[kLaneRows];
#pragma unroll
    for (unsigned row = 0; row < kLaneRows; ++row) rows[row] = __ldcs(weights + (row * pieces + piece));
#pragma unroll
    for (unsigned four = 0; four < kFours; ++four) {
#pragma unroll
      for (unsigned column = 0; column < kColumns; ++column) {
        const unsigned start = min(column_tile() * kColumns + column, products.columns - 1) * pitch;
        const float4 inputs = load_four(activations + (start + 4 * (piece * kFours + four)));
#pragma unroll
        for (unsigned row = 0; row < kLaneRows; ++row) {
          totals[row][column] = add_dot(totals[row][column], four_weights<kType>(rows[row], four), inputs);
        }
      }
    }
  }

  auto& parts = shared_memory<FloatGemvMemory<kColumns>>().parts;
#pragma unroll
  for (unsigned row = 0; row < kLaneRows; ++row) {
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column) {
      parts[column][row][threadIdx.x] = totals[row][column];
    }
  }
  __syncthreads();
  const unsigned row = tile.index * kLaneRows + threadIdx.x % kLaneRows;
  const unsigned column = column_tile() * kColumns + threadIdx.x / kLaneRows;
  if (threadIdx.x >= kColumns * kLaneRows || row >= product.rows || column >= products.columns) return;
  write_result(product, row, column, sum_parts<kFloatGemvThreads>(parts[column % kColumns][row % kLaneRows]));
}

template <unsigned kColumns>
void launch_float_gemv(Queue& queue, Products products) {
  const dim3 blocks = products.cut(kLaneRows, kColumns);
  queue.launch(products.type == Type::f16 ? float_gemv_kernel<Type::f16, kColumns>
                                          : float_gemv_kernel<Type::f32, kColumns>,
               blocks, kFloatGemvThreads, products);
}

}  // namespace

void float_gemv(Queue& queue, Products products) {
  (products.columns == 1 ? launch_float_gemv<1> : launch_float_gemv<kWidestBatch>)(queue, products);
}

}  // namespace thermite::kernels::THERMITE_GPU
