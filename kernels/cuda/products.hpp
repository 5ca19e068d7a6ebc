#pragma once

// What the kernels of Multiply are given.

#include "cuda/operations.hpp"

namespace thermite::kernels::THERMITE_GPU {

inline constexpr unsigned kMaxProducts = 4;
inline constexpr unsigned kNoSlot = 0xffffffff;

// One expert's work for a few slots. A slot is one column's use of one expert, and has a column of output.
struct Job {
  unsigned expert;
  unsigned slots[kWidestBatch];  // The unused ones, which come last, are kNoSlot.
};
static_assert(sizeof(Job) == gpu_sizes::kJobBytes);

// With jobs, the matrices are those of several experts, and the product is always a GEMV.
struct Routing {
  const Job* jobs = nullptr;
  unsigned job_count = 0;
  unsigned job_width = 1;  // 1 or kWidestBatch.
  unsigned experts = 1;
  unsigned slots_for_input = 1;
};

enum class Finish : std::uint8_t { store, add, gate };  // gate: out = silu(out) * product

struct Product {
  const void* weights;
  const uint4* table;
  float* out;
  const float* bias;
  unsigned rows;  // Of one expert.
  unsigned first_tile;
  unsigned table_units;
  Type type;
  Finish finish;
};

// Matrices that share a launch: quantised ones of any types, or floats of one type.
struct Products {
  Product items[kMaxProducts];  // The unused ones have no rows.
  unsigned count;
  bool is_paired;           // For SwiGLU in a quantised GEMV: each block does its tile of both products.
  const void* activations;  // ActivationSteps, or columns of floats that are padded as the matrices are.
  Norm norm;                // What is left of it to apply.
  unsigned width;
  unsigned columns;  // Of the output.
  unsigned row_tiles;
  Routing routing;
  Handover handover;

  // Sets first_tile and row_tiles. In the grid, x is the tile of columns or the job, and y and z count the
  // tiles of rows.
  dim3 cut(unsigned tile_rows, unsigned tile_columns);
  // The columns that GEMV takes in one pass, at most.
  unsigned batch() const { return routing.jobs != nullptr ? routing.job_width : columns; }
};

void multiply(Queue& queue, const Multiply& operation, const Link& link, const Routing& routing);
bool can_hand_over(const Multiply& operation, const Routing& routing);

void scale_activations(Queue& queue, const float* in, std::size_t columns, const Handover& to);
void gemv(Queue& queue, Products products);
void gemm(Queue& queue, Products products);
void float_gemv(Queue& queue, Products products);
void float_gemm(Queue& queue, Products products);

}  // namespace thermite::kernels::THERMITE_GPU
