#include <algorithm>
#include <charconv>

#include "cpu/cpu_device.hpp"
#include "cuda/gpus.hpp"
#include "reference/reference_device.hpp"

namespace thermite::kernels {

void check_shapes(const Experts& operation) {
  const std::size_t width = operation.routed.router->width;
  const auto is_sound = [&](const Experts::Network& network, std::size_t most) {
    const std::size_t count = network.router->rows;
    const auto is_inward = [&](const Matrix* matrix) {
      return matrix->width == width && matrix->rows == count * network.hidden();
    };
    return count <= most && network.router->width == width && is_inward(network.gate) &&
           is_inward(network.up) && network.down->rows == count * width &&
           network.hidden() % kExpertSizeStep == 0;
  };
  if (width % kExpertSizeStep != 0 || !is_sound(operation.routed, kMaxExperts) ||
      (operation.shared.router != nullptr && !is_sound(operation.shared, 1)) || operation.used == 0 ||
      operation.used > std::min(kMaxUsedExperts, operation.routed.router->rows))
    throw Error("the experts' matrices do not fit each other, or are beyond the kernels' limits");
}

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
