#include "judge/gpus.hpp"

namespace thermite::judge {

std::vector<Gpu> find_gpus() { return {}; }

bool suits(const Gpu& gpu, const kit::Measure& needs) {
  return gpu.memory_bytes >= needs.gpu_memory_bytes && gpu.model.find(needs.gpu_model) != std::string::npos;
}

GpuState probe(const Gpu&) { return {}; }

}  // namespace thermite::judge
