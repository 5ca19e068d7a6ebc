#pragma once

// What the kernels of Multiply are given.

#include "cuda/layout.hpp"
#include "cuda/queue.hpp"

namespace thermite::kernels::THERMITE_GPU {

inline constexpr unsigned kMaxProducts = 4;

enum class Finish : std::uint8_t { store, add, gate };  // gate: out = silu(out) * product

struct Product {
  const void* weights;
  float* out;
  const float* bias;
  unsigned rows;
  unsigned first_tile;
  Finish finish;
};

// Matrices of one type, which share a launch.
struct Products {
  Type type;
  Product items[kMaxProducts];  // The unused ones have no rows.
  unsigned count;
  bool is_paired;           // For SwiGLU in a quantised GEMV: each block does its tile of both products.
  const void* activations;  // ActivationSteps, or for F16 and F32 padded columns of floats.
  unsigned width;
  unsigned columns;
  unsigned row_tiles;

  // Sets first_tile and row_tiles. In the grid, x is the tile of columns, and y and z count the tiles of
  // rows.
  dim3 cut(unsigned tile_rows, unsigned tile_columns);
};

void scale_activations(Queue& queue, const Multiply& operation, unsigned width, ActivationStep* out);
void gemv(Queue& queue, Products products);
void gemm(Queue& queue, Products products);
void float_gemv(Queue& queue, Products products);
void float_gemm(Queue& queue, Products products);

}  // namespace thermite::kernels::THERMITE_GPU
