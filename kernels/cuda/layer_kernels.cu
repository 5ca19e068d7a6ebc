// Compiled as one, since nvcc spends seconds on the headers of each file.

#include "cuda/attention.cu"
#include "cuda/delta_rule.cu"
#include "cuda/prompt_attention.cu"
#include "cuda/rope.cu"
#include "cuda/sample.cu"
#include "cuda/stream.cu"

#ifndef THERMITE_EMULATED
#include "cuda/probe.cu"
#endif
