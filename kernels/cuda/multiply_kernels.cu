// Compiled as one, since nvcc spends seconds on the headers of each file.

#include "cuda/activations.cu"
#include "cuda/experts.cu"
#include "cuda/float_gemm.cu"
#include "cuda/float_gemv.cu"
#include "cuda/gemm.cu"
#include "cuda/gemv.cu"
#include "cuda/rms_norm.cu"
