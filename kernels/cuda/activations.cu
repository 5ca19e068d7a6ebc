// Makes the activations of a quantised product, where no kernel before it has handed them over.

#include "cuda/handover.cuh"
#include "cuda/products.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

struct ActivationArguments {
  const float* in;
  Handover to;
};

__global__ void __launch_bounds__(kStep) activations_kernel(ActivationArguments arguments) {
  const unsigned width = arguments.to.width;
  const unsigned index = blockIdx.y * kStep + threadIdx.x;
  if (index < width)
    hand_over(arguments.to, blockIdx.x, index,
              __ldg(arguments.in + (std::size_t{blockIdx.x} * width + index)));
}

}  // namespace

void scale_activations(Queue& queue, const float* in, std::size_t columns, const Handover& to) {
  queue.launch(activations_kernel, dim3(narrow(columns), divide_up(to.width, kStep)), kStep, {in, to});
}

}  // namespace thermite::kernels::THERMITE_GPU
