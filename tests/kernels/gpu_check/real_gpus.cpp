#include "gpus.hpp"

namespace thermite::kernels::testing {

const bool kIsEmulated = false;

std::vector<DeviceInfo> list_gpus() {
  std::vector<DeviceInfo> devices = list_devices();
  devices.erase(devices.begin());
  if (devices.empty()) open_device("cuda");  // For its complaint.
  return devices;
}

std::unique_ptr<Device> open_gpu(const std::string& id) { return open_device(id); }

}  // namespace thermite::kernels::testing
