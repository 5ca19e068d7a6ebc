// Stands for the CUDA back end in a build without a CUDA compiler.

#include "cuda/gpus.hpp"

namespace thermite::kernels {

std::vector<DeviceInfo> list_cuda_devices() { return {}; }

std::unique_ptr<Device> open_cuda_device(int index) {
  throw Error("cannot open cuda:" + std::to_string(index) +
              ": this build has no CUDA code; configure it with -DCMAKE_CUDA_COMPILER=<the nvcc of CUDA 12>");
}

}  // namespace thermite::kernels
