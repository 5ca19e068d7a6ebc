#pragma once

// How a block of Multiply finds its tile, and writes its results.

#include "cuda/products.hpp"
#include "cuda/simt.cuh"

namespace thermite::kernels::THERMITE_GPU {

// Neighbouring blocks have the same rows and other columns, so that L2 serves all but the first.
__device__ __forceinline__ unsigned column_tile() { return blockIdx.x; }

// The grid may have a few blocks too many.
__device__ __forceinline__ bool is_spare(const Products& products) {
  return blockIdx.z * gridDim.y + blockIdx.y >= products.row_tiles;
}

struct Tile {
  unsigned product;
  unsigned index;  // Within the product.
};

__device__ __forceinline__ Tile find_tile(const Products& products) {
  const unsigned tile = blockIdx.z * gridDim.y + blockIdx.y;
  unsigned product = 0;
#pragma unroll
  for (unsigned next = 1; next < kMaxProducts; ++next) product += tile >= products.items[next].first_tile;
  return {product, tile - products.items[product].first_tile};
}

// A GEMV block's column of output at this place in its batch. There is none if this is beyond the columns.
template <unsigned kColumns>
__device__ __forceinline__ unsigned output_column(const Products& products, unsigned place) {
  return products.routing.jobs != nullptr ? products.routing.jobs[blockIdx.x].slots[place]
                                          : column_tile() * kColumns + place;
}

// An unused place reads the first one's input, and its results are dropped.
template <unsigned kColumns>
__device__ __forceinline__ unsigned input_column(const Products& products, unsigned place) {
  const unsigned own = output_column<kColumns>(products, place);
  const unsigned column = own < products.columns ? own : output_column<kColumns>(products, 0);
  return products.routing.slots_for_input == 1 ? column : column / products.routing.slots_for_input;
}

template <unsigned kColumns>
__device__ __forceinline__ bool is_idle(const Products& products) {
  return is_spare(products) || output_column<kColumns>(products, 0) == kNoSlot;
}

// The rows of the experts before the block's own.
__device__ __forceinline__ unsigned skipped_rows(const Products& products, const Product& product) {
  return products.routing.jobs != nullptr ? products.routing.jobs[blockIdx.x].expert * product.rows : 0;
}

// Returns what it wrote.
__device__ __forceinline__ float write_result(const Product& product, unsigned row, unsigned column,
                                              float value) {
  float& out = product.out[std::size_t{column} * product.rows + row];
  if (product.bias != nullptr) value += product.bias[row];
  if (product.finish == Finish::add) value += out;
  if (product.finish == Finish::gate) value *= silu(out);
  return out = value;
}

// Adds a GEMV block's partial sums, in a fixed order.
template <unsigned kCount>
__device__ __forceinline__ float sum_parts(const float* parts) {
  const auto* fours = reinterpret_cast<const float4*>(parts);
  float4 sum = fours[0];
#pragma unroll 8
  for (unsigned four = 1; four < kCount / 4; ++four) {
    sum = {sum.x + fours[four].x, sum.y + fours[four].y, sum.z + fours[four].z, sum.w + fours[four].w};
  }
  return (sum.x + sum.y) + (sum.z + sum.w);
}

// After each row of partial sums, to spread the rows over the banks.
inline constexpr unsigned kPartPadding = 4;

// A GEMM block has a square of results. Each thread has kGemmEach rows of it, kGemmSide apart, and columns
// that are spread evenly too.
inline constexpr unsigned kGemmSide = 16;
inline constexpr unsigned kGemmEach = 4;
inline constexpr unsigned kGemmTile = kGemmSide * kGemmEach;

template <unsigned kColumns>
__device__ __forceinline__ void write_square(const Products& products, Tile tile,
                                             const float (&totals)[kGemmEach][kColumns]) {
  const Product& product = products.items[tile.product];
#pragma unroll
  for (unsigned i = 0; i < kGemmEach; ++i) {
#pragma unroll
    for (unsigned j = 0; j < kColumns; ++j) {
      const unsigned row = tile.index * kGemmTile + i * kGemmSide + threadIdx.x % kGemmSide;
      const unsigned column =
          column_tile() * kGemmTile + j * (kGemmTile / kColumns) + threadIdx.x / kGemmSide;
      if (row < product.rows && column < products.columns) write_result(product, row, column, totals[i][j]);
    }
  }
}

// Four of the weights in these two words, of a type with 16 bits.
template <Type kType>
__device__ __forceinline__ float4 four_floats(unsigned first, unsigned second) {
  if constexpr (kType == Type::f16) return four_halves(first, second);
  return {__uint_as_float(first << 16), __uint_as_float(first & 0xffff0000), __uint_as_float(second << 16),
          __uint_as_float(second & 0xffff0000)};
}

}  // namespace thermite::kernels::THERMITE_GPU
