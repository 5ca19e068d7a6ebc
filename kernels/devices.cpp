#include <charconv>

#include "cpu/cpu_device.hpp"
#include "cuda/gpus.hpp"
#include "reference/reference_device.hpp"

namespace thermite::kernels {

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices = list_cuda_devices();
  devices.insert(devices.begin(), open_cpu_device("", 0)->describe());
  return devices;
}

std::unique_ptr<Device> open_device(std::string_view id, std::size_t threads) {
  if (id == "reference") return open_reference_device();
  if (id == "cpu") return open_cpu_device("", threads);
  if (id.starts_with("cpu:")) return open_cpu_device(id.substr(4), threads);
  if (id == "cuda") return open_cuda_device(0);
  if (id.starts_with("cuda:")) {
    int index = -1;
    const char* end = id.data() + id.size();
    if (std::from_chars(id.data() + 5, end, index).ptr == end && index >= 0) return open_cuda_device(index);
  }
  throw Error("there is no device \"" + std::string(id) + "\"; there are cpu, cuda, cuda:N and reference");
}

}  // namespace thermite::kernels
