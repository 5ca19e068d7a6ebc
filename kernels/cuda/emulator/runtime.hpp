#pragma once

// The part of the CUDA runtime that the back end uses. Work is done at once, or at a graph's launch.

#include <cstddef>
#include <cstdint>
#include <functional>

#include "cuda/emulator/emulator.hpp"

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)

namespace thermite::kernels::emulated {

inline constexpr int kMultiprocessors = 56;  // As a P100.

// Returns its number.
int add_gpu(ThreadOrder order, std::size_t memory_bytes);

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

struct dim3 {
  constexpr dim3(unsigned wide = 1, unsigned high = 1, unsigned deep = 1) noexcept
      : x(wide), y(high), z(deep) {}
  unsigned x, y, z;
};

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidValue,
  cudaErrorInvalidConfiguration,
  cudaErrorStreamCaptureUnsupported,
  cudaErrorLaunchFailure,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
enum cudaStreamCaptureMode { cudaStreamCaptureModeThreadLocal };
inline constexpr unsigned cudaStreamNonBlocking = 1;

struct Stream;
struct Graph;
using cudaStream_t = Stream*;
using cudaGraph_t = Graph*;
using cudaGraphExec_t = Graph*;

const char* cudaGetErrorString(cudaError_t status);
inline cudaError_t cudaGetLastError() { return cudaSuccess; }  // Each call returns its own.
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);

// Memory starts as NaNs, and ends exactly where AddressSanitizer's guard begins.
cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMemGetInfo(std::size_t* available, std::size_t* total);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);

// A capture takes only launches. Whatever else its thread asks for fails, and spoils the capture.
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);

struct Launch {
  dim3 grid;
  dim3 block;
  std::function<void()> thread;
};
cudaError_t submit(Launch launch, cudaStream_t stream);

template <typename Arguments>
cudaError_t cudaLaunchKernel(void (*kernel)(Arguments), dim3 grid, dim3 block, void** pointers,
                             std::size_t dynamic_shared_bytes, cudaStream_t stream) {
  static_assert(sizeof(Arguments) <= 4096, "too large for a kernel's arguments");
  if (dynamic_shared_bytes != 0) return cudaErrorInvalidValue;
  return submit(
      {grid, block, [kernel, arguments = *static_cast<Arguments*>(pointers[0])] { kernel(arguments); }},
      stream);
}

}  // namespace thermite::kernels::emulated
