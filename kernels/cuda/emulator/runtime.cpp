#include "cuda/emulator/runtime.hpp"

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/emulator/threads.hpp"

namespace thermite::kernels::emulated {

struct Stream {
  int device;
};

struct Graph {
  std::vector<Launch> launches;
};

namespace {

constexpr std::size_t kAlignment = 256;

struct Gpu {
  ThreadOrder order;
  std::size_t memory_bytes;
  std::size_t used_bytes;
};

struct Allocation {
  std::size_t bytes;
  int device;
};

std::mutex machine;  // Guards the next three, and the one set of fibers.
std::vector<Gpu> gpus;
std::map<const std::byte*, Allocation, std::greater<>> allocations;
std::size_t launches = 0;

thread_local int current_device = 0;
thread_local std::unique_ptr<Graph> capture;
thread_local bool is_capture_spoilt = false;
thread_local const char* launch_fault = "";

bool spoils_capture() {
  if (capture) is_capture_spoilt = true;
  return capture != nullptr;
}

bool is_allocated(const void* memory, std::size_t bytes, cudaStream_t stream) {
  const std::scoped_lock lock(machine);
  const auto* start = static_cast<const std::byte*>(memory);
  const auto found = allocations.lower_bound(start);
  return found != allocations.end() && start + bytes <= found->first + found->second.bytes &&
         found->second.device == stream->device;
}

bool is_within_limits(const Launch& launch) {
  const auto within = [](unsigned size, unsigned limit) { return size >= 1 && size <= limit; };
  return within(launch.grid.x, 0x7fffffff) && within(launch.grid.y, 65535) && within(launch.grid.z, 65535) &&
         within(launch.block.x, kMaxThreads) && launch.block.y == 1 && launch.block.z == 1;
}

cudaError_t execute(const Launch& launch, int device) {
  const std::scoped_lock lock(machine);
  ++launches;
  const char* fault = run_grid(launch, gpus[device].order);
  if (fault == nullptr) return cudaSuccess;
  launch_fault = fault;
  return cudaErrorLaunchFailure;
}

}  // namespace

int add_gpu(ThreadOrder order, std::size_t memory_bytes) {
  const std::scoped_lock lock(machine);
  gpus.push_back({order, memory_bytes, 0});
  return static_cast<int>(gpus.size()) - 1;
}

const char* cudaGetErrorString(cudaError_t status) {
  switch (status) {
    case cudaSuccess:
      return "no error";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorInvalidConfiguration:
      return "the grid or the block is beyond the limits";
    case cudaErrorStreamCaptureUnsupported:
      return "not permitted during a capture";
    case cudaErrorLaunchFailure:
      break;
  }
  return launch_fault;
}

cudaError_t cudaSetDevice(int device) {
  const std::scoped_lock lock(machine);
  if (device < 0 || device >= std::ssize(gpus)) return cudaErrorInvalidValue;
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) {
  *value = kMultiprocessors;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  *memory = nullptr;
  if (bytes == 0) return cudaSuccess;
  const std::scoped_lock lock(machine);
  Gpu& gpu = gpus[current_device];
  if (bytes > gpu.memory_bytes - gpu.used_bytes || posix_memalign(memory, kAlignment, bytes) != 0) {
    return cudaErrorMemoryAllocation;
  }
  std::memset(*memory, 0xff, bytes);
  allocations[static_cast<std::byte*>(*memory)] = {bytes, current_device};
  gpu.used_bytes += bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  const std::scoped_lock lock(machine);
  const auto allocation = allocations.extract(static_cast<std::byte*>(memory));
  if (allocation.empty()) return memory == nullptr ? cudaSuccess : cudaErrorInvalidValue;
  gpus[allocation.mapped().device].used_bytes -= allocation.mapped().bytes;
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* available, std::size_t* total) {
  const std::scoped_lock lock(machine);
  *total = gpus[current_device].memory_bytes;
  *available = *total - gpus[current_device].used_bytes;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  if (!is_allocated(kind == cudaMemcpyHostToDevice ? to : from, bytes, stream)) return cudaErrorInvalidValue;
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  if (!is_allocated(memory, bytes, stream)) return cudaErrorInvalidValue;
  std::memset(memory, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = new Stream{current_device};
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t) {
  return spoils_capture() ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) {
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  capture = std::make_unique<Graph>();
  is_capture_spoilt = false;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  std::unique_ptr<Graph> captured = std::move(capture);
  *graph = is_capture_spoilt ? nullptr : captured.release();
  return *graph == nullptr ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned) {
  *executable = new Graph(*graph);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  if (stream->device != current_device) return cudaErrorInvalidValue;
  for (const Launch& launch : executable->launches) {
    if (const cudaError_t status = execute(launch, stream->device); status != cudaSuccess) return status;
  }
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return cudaGraphDestroy(executable); }

cudaError_t submit(Launch launch, cudaStream_t stream) {
  if (!is_within_limits(launch)) return cudaErrorInvalidConfiguration;
  if (stream->device != current_device) return cudaErrorInvalidValue;
  if (!capture) return execute(launch, stream->device);
  capture->launches.push_back(std::move(launch));
  return cudaSuccess;
}

}  // namespace thermite::kernels::emulated

std::size_t thermite::kernels::count_emulated_launches() {
  const std::scoped_lock lock(emulated::machine);
  return emulated::launches;
}
