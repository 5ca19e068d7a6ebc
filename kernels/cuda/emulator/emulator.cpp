#include "cuda/emulator/emulator.hpp"

#include "cuda/device.hpp"

namespace thermite::kernels {

std::unique_ptr<Device> open_emulated_device(ThreadOrder order) {
  return emulated::make_device(
      static_cast<int>(order),
      {"cuda:emulated", "The CUDA kernels, emulated on the CPU", emulated::kMemoryBytes});
}

}  // namespace thermite::kernels
