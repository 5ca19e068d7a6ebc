#pragma once

#include "cuda/queue.hpp"

namespace thermite::kernels::THERMITE_GPU {

// In the form that layout.hpp describes.
struct PackedMatrix : Matrix {
  PackedMatrix(const Tensor& tensor, Buffer packed) : Matrix(tensor), weights(std::move(packed)) {}

  Buffer weights;
};

std::unique_ptr<Matrix> repack(Queue& queue, const Tensor& tensor);

}  // namespace thermite::kernels::THERMITE_GPU
