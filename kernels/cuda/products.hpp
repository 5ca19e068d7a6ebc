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
  Product items[kMaxProducts];
  unsigned count;
  bool is_chained;          // Each block does its tile of both products in turn, as SwiGLU needs.
  const void* activations;  // ActivationSteps, or for F16 and F32 padded columns of floats.
  unsigned width;
  unsigned columns;
  unsigned column_tiles;

  // Sets first_tile and column_tiles, and returns the number of blocks.
  unsigned cut(unsigned tile_rows, unsigned tile_columns);
};

void scale_activations(Queue& queue, const Multiply& operation, unsigned width, ActivationStep* out);
void gemv(Queue& queue, Type type, Products products);
void gemm(Queue& queue, Type type, Products products);
void float_gemv(Queue& queue, Type type, Products products);
void float_gemm(Queue& queue, Type type, Products products);

}  // namespace thermite::kernels::THERMITE_GPU
