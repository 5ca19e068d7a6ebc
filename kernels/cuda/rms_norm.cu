#include "cuda/norm.cuh"
#include "cuda/operations.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

struct NormArguments {
  const float* in;
  float* out;
  unsigned width;
  unsigned pitch;
  Norm norm;
};

__global__ void __launch_bounds__(kNormThreads) rms_norm_kernel(NormArguments arguments) {
  const float* in = arguments.in + std::size_t{blockIdx.x} * arguments.width;
  float* out = arguments.out + std::size_t{blockIdx.x} * arguments.pitch;
  const float factor = column_factor(in, arguments.width, arguments.norm);
  for (unsigned index = threadIdx.x; index < arguments.pitch; index += kNormThreads) {
    out[index] = index < arguments.width ? normalised(__ldg(in + index), factor, arguments.norm, index) : 0;
  }
}

}  // namespace

void enqueue(Queue& queue, const RmsNorm& operation, std::size_t pitch) {
  queue.launch(rms_norm_kernel, narrow(operation.columns), kNormThreads,
               {operation.in, operation.out, narrow(operation.width), narrow(pitch), operation.norm});
}

}  // namespace thermite::kernels::THERMITE_GPU
