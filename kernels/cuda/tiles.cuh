#pragma once

// How a block of Multiply finds its tile, and writes its results.

#include "cuda/products.hpp"
#include "cuda/simt.cuh"

namespace thermite::kernels::THERMITE_GPU {

// Calls work(product, row tile, column tile). Neighbouring blocks have the same rows, so that L2 serves all
// but one.
template <typename Work>
__device__ __forceinline__ void for_own_tiles(const Products& products, Work work) {
  const unsigned tile = blockIdx.x / products.column_tiles;
  unsigned index = 0;
#pragma unroll
  for (unsigned next = 1; next < kMaxProducts; ++next) {
    if (!products.is_chained && next < products.count && tile >= products.items[next].first_tile)
      index = next;
  }
#pragma unroll 1
  for (;; ++index) {
    const Product& product = products.items[index];
    work(product, tile - product.first_tile, blockIdx.x % products.column_tiles);
    if (!products.is_chained || index == 1) return;
    __syncthreads();
  }
}

__device__ __forceinline__ void write_result(const Product& product, unsigned row, unsigned column,
                                             float value) {
  float& out = product.out[std::size_t{column} * product.rows + row];
  if (product.bias != nullptr) value += product.bias[row];
  if (product.finish == Finish::add) value += out;
  if (product.finish == Finish::gate) value *= silu(out);
  out = value;
}

// A GEMV block's sums, split along the width. They are added in a fixed order.
template <unsigned kRows, unsigned kColumns, unsigned kParts>
struct PartialSums {
  alignas(16) float parts[kColumns][kRows][kParts + 4];  // The padding spreads rows over the banks.

  __device__ __forceinline__ void write(const Product& product, unsigned first_row, unsigned first_column,
                                        unsigned columns) const {
    __syncthreads();
    const unsigned row = threadIdx.x % kRows;
    const unsigned column = threadIdx.x / kRows;
    if (column >= kColumns || first_column + column >= columns || first_row + row >= product.rows) return;
    const auto* fours = reinterpret_cast<const float4*>(parts[column][row]);
    float4 sum = {};
#pragma unroll 8
    for (unsigned four = 0; four < kParts / 4; ++four) sum = add_scaled(sum, fours[four], 1);
    write_result(product, first_row + row, first_column + column, (sum.x + sum.y) + (sum.z + sum.w));
  }
};

// A GEMM block has a square of results. Each thread has 4 x 4 of them, kGemmSide apart.
inline constexpr unsigned kGemmSide = 16;
inline constexpr unsigned kGemmEach = 4;
inline constexpr unsigned kGemmTile = kGemmSide * kGemmEach;
inline constexpr unsigned kGemmThreads = kGemmSide * kGemmSide;

__device__ __forceinline__ void write_square(const Product& product, unsigned row_tile, unsigned column_tile,
                                             unsigned columns, const float (&totals)[kGemmEach][kGemmEach]) {
#pragma unroll
  for (unsigned i = 0; i < kGemmEach; ++i) {
#pragma unroll
    for (unsigned j = 0; j < kGemmEach; ++j) {
      const unsigned row = row_tile * kGemmTile + i * kGemmSide + threadIdx.x % kGemmSide;
      const unsigned column = column_tile * kGemmTile + j * kGemmSide + threadIdx.x / kGemmSide;
      if (row < product.rows && column < columns) write_result(product, row, column, totals[i][j]);
    }
  }
}

}  // namespace thermite::kernels::THERMITE_GPU
