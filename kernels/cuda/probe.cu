// What only nvcc knows: which GPUs this build is for.

#include <algorithm>

#include "cuda/probe.hpp"

namespace thermite::kernels::gpu {
namespace {

__global__ void probe_kernel() {}

}  // namespace

int oldest_architecture() { return std::min({__CUDA_ARCH_LIST__}) / 10; }

cudaError_t load_kernels() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, probe_kernel);
}

}  // namespace thermite::kernels::gpu
