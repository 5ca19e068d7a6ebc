// Finds the machine's GPUs.

#include "cuda/device.hpp"
#include "cuda/gpus.hpp"
#include "cuda/probe.hpp"

namespace thermite::kernels {
namespace {

[[noreturn]] void refuse(int index, const std::string& cause) {
  throw Error("cannot open cuda:" + std::to_string(index) + ": " + cause);
}

void require(cudaError_t status, int index, const std::string& cause) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());
  refuse(index, cause + " (" + cudaGetErrorString(status) + ")");
}

// Makes no context, which would take some of the GPU's memory for as long as the process lives.
DeviceInfo examine(int index) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  require(status, index,
          status == cudaErrorInsufficientDriver
              ? "there is no NVIDIA driver, or it is older than CUDA " + std::to_string(CUDART_VERSION / 1000)
              : "the NVIDIA driver offers no GPU");
  if (index < 0 || index >= count) refuse(index, "the number of GPUs is " + std::to_string(count));
  cudaDeviceProp properties = {};
  require(cudaGetDeviceProperties(&properties, index), index, "the GPU does not answer");
  const int architecture = 10 * properties.major + properties.minor;
  const std::string description = std::string(properties.name) + ", sm_" + std::to_string(architecture);
  if (architecture < gpu::oldest_architecture()) {
    refuse(index, description + " is older than this build's sm_" +
                      std::to_string(gpu::oldest_architecture()) +
                      "; CUDA 12 can build for sm_60 and later, and scripts/setup-kernels --cuda fetches it");
  }
  return {"cuda:" + std::to_string(index), description, properties.totalGlobalMem};
}

}  // namespace

std::vector<DeviceInfo> list_cuda_devices() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return {};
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

std::unique_ptr<Device> open_cuda_device(int index) {
  const DeviceInfo found = examine(index);
  require(cudaSetDevice(index), index, found.description + " is not available");
  require(gpu::load_kernels(), index, "this build's code does not load on " + found.description);
  return gpu::make_device(index, found);
}

}  // namespace thermite::kernels
