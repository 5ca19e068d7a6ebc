#pragma once

#include <cuda_runtime.h>

namespace thermite::kernels::gpu {

// Such as 60.
int oldest_architecture();

// Fails if the current GPU and its driver can run none of this build's code.
cudaError_t load_kernels();

}  // namespace thermite::kernels::gpu
