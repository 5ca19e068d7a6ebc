#include "cuda/emulator/emulator.hpp"

#include "cuda/device.hpp"

namespace thermite::kernels {

std::unique_ptr<Device> open_emulated_device(ThreadOrder order, std::size_t memory_bytes) {
  return emulated::make_device(emulated::add_gpu(order, memory_bytes),
                               {"cuda:emulated", "The CUDA kernels, emulated on the CPU", memory_bytes});
}

}  // namespace thermite::kernels
