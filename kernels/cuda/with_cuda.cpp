// Finds the machine's GPUs.

#include "cuda/cuda_device.hpp"
#include "cuda/device.hpp"
#include "cuda/operations.hpp"

namespace thermite::kernels {
namespace {

// Without a driver the runtime leaves the count unwritten.
cudaError_t count_gpus(int& count) {
  count = 0;
  return cudaGetDeviceCount(&count);
}

// Throws Error if the GPU cannot run this build's kernels.
DeviceInfo examine(int index) {
  const std::string id = "cuda:" + std::to_string(index);
  const auto require = [&](cudaError_t status, const std::string& cause) {
    if (status == cudaSuccess) return;
    static_cast<void>(cudaGetLastError());
    throw Error("cannot open " + id + ": " + cause + " (" + cudaGetErrorString(status) + ")");
  };
  int count = 0;
  const cudaError_t status = count_gpus(count);
  require(status, status == cudaErrorInsufficientDriver
                      ? "there is no NVIDIA driver, or it is older than CUDA 12"
                      : "the NVIDIA driver offers no GPU");
  if (index < 0 || index >= count) {
    throw Error("cannot open " + id + ": the number of GPUs is " + std::to_string(count));
  }
  cudaDeviceProp properties = {};
  require(cudaGetDeviceProperties(&properties, index), "the GPU does not answer");
  const std::string description =
      std::string(properties.name) + ", sm_" + std::to_string(10 * properties.major + properties.minor);
  require(cudaSetDevice(index), description + " is not available");
  require(gpu::probe_kernels(), "this build's code does not load on " + description);
  return {id, description, properties.totalGlobalMem};
}

}  // namespace

std::vector<DeviceInfo> list_cuda_devices() {
  int count = 0;
  if (count_gpus(count) != cudaSuccess) return {};
  std::vector<DeviceInfo> devices;
  for (int index = 0; index < count; ++index) {
    try {
      devices.push_back(examine(index));
    } catch (const Error&) {
      continue;  // Opening it gives the cause.
    }
  }
  return devices;
}

std::unique_ptr<Device> open_cuda_device(int index) { return gpu::make_device(index, examine(index)); }

}  // namespace thermite::kernels
