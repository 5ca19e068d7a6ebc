// Plain reading, as the measure of bandwidth.

#include "cuda/operations.hpp"
#include "cuda/simt.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kStreamThreads = 256;
constexpr unsigned kStreamLoads = 8;
constexpr unsigned kStreamBlockUnits = kStreamThreads * kStreamLoads;

struct StreamArguments {
  const uint4* memory;
  std::size_t bytes;
  unsigned* sink;
};

__global__ void __launch_bounds__(kStreamThreads) stream_kernel(StreamArguments arguments) {
  const std::size_t units = arguments.bytes / sizeof(uint4);
  const std::size_t first = std::size_t{blockIdx.x} * kStreamBlockUnits + threadIdx.x;
  uint4 loaded[kStreamLoads] = {};
#pragma unroll
  for (unsigned load = 0; load < kStreamLoads; ++load) {
    const std::size_t unit = first + load * kStreamThreads;
    if (unit < units) loaded[load] = __ldcs(arguments.memory + unit);
  }
  unsigned digest = 0;
  if (first < arguments.bytes % sizeof(uint4)) {
    digest = reinterpret_cast<const std::uint8_t*>(arguments.memory + units)[first];
  }
#pragma unroll
  for (const uint4& unit : loaded) digest ^= unit.x ^ unit.y ^ unit.z ^ unit.w;
  // Hardly ever, but the compiler must keep the loads.
  if (digest == 0x9e3779b9) *arguments.sink = digest;
}

}  // namespace

void enqueue_reading(Queue& queue, const void* memory, std::size_t bytes) {
  auto* sink = reinterpret_cast<unsigned*>(queue.scratch(sizeof(unsigned)));
  queue.launch(stream_kernel, narrow(divide_up(bytes, kStreamBlockUnits * sizeof(uint4))), kStreamThreads,
               {static_cast<const uint4*>(memory), bytes, sink});
}

}  // namespace thermite::kernels::THERMITE_GPU
