// Stands for the CUDA back end in a build without a CUDA compiler.

#include "cuda/gpus.hpp"

namespace thermite::kernels {

std::vector<DeviceInfo> list_cuda_devices() { return {}; }

std::unique_ptr<Device> open_cuda_device(int index) {
  throw Error("cannot open cuda:" + std::to_string(index) +
              ": this build has no CUDA code; install CUDA 12 or later, as scripts/setup-kernels --cuda "
              "does, and build again");
}

}  // namespace thermite::kernels
