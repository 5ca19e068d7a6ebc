#pragma once

#include "cuda/queue.hpp"

namespace thermite::kernels::THERMITE_GPU {

// In the form that layout.hpp describes.
struct PackedMatrix : Matrix {
  PackedMatrix(const Tensor& tensor, std::shared_ptr<void> packed, std::span<const uint4> its_table)
      : Matrix(tensor), weights(std::move(packed)), table(its_table) {}

  std::shared_ptr<void> weights;
  std::span<const uint4> table;
};

// `to` has gpu_sizes::matrix_bytes.
void repack(Queue& queue, const Tensor& tensor, void* to);

}  // namespace thermite::kernels::THERMITE_GPU
