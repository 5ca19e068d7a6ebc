// The CUDA sources, as C++.

#include "cuda/layer_kernels.cu"
#include "cuda/multiply_kernels.cu"
