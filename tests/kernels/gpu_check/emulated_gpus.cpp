#include "cuda/emulator/emulator.hpp"
#include "gpus.hpp"

namespace thermite::kernels::testing {

const bool kIsEmulated = true;

std::vector<DeviceInfo> list_gpus() {
  std::vector<DeviceInfo> devices(2, open_emulated_device()->describe());
  devices[0].id = "emulated:0";
  devices[1].id = "emulated:1";
  return devices;
}

std::unique_ptr<Device> open_gpu(const std::string& /*id*/) { return open_emulated_device(); }

}  // namespace thermite::kernels::testing
