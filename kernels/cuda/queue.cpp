#include "cuda/queue.hpp"

#include <limits>
#include <type_traits>

namespace thermite::kernels::THERMITE_GPU {
namespace {

// A deleter cannot throw. A failure of the device is permanent, so the next call reports it.
void release(void* memory) { static_cast<void>(cudaFree(memory)); }
void release_graph(cudaGraph_t graph) { static_cast<void>(cudaGraphDestroy(graph)); }
void release_executable(cudaGraphExec_t graph) { static_cast<void>(cudaGraphExecDestroy(graph)); }

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
}

unsigned narrow(std::size_t size) {
  if (size > std::numeric_limits<int>::max()) {
    throw Error("a size of " + std::to_string(size) + " is too large for the CUDA kernels");
  }
  return static_cast<unsigned>(size);
}

Queue::Queue(int device) : device_(device) {
  select();
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device), "count the multiprocessors");
  multiprocessors_ = count;
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
}

Queue::~Queue() {
  static_cast<void>(cudaStreamSynchronize(stream_));
  static_cast<void>(cudaStreamDestroy(stream_));
}

void Queue::select() const { check(cudaSetDevice(device_), "select the GPU"); }

Buffer Queue::allocate(std::size_t bytes) const {
  select();
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    static_cast<void>(cudaGetLastError());
    throw Error("cuda:" + std::to_string(device_) + " is out of memory: it has no room for " +
                std::to_string(bytes) + " more bytes");
  }
  check(status, "allocate memory");
  return {memory, release};
}

// Pageable memory has been read by the time that the call returns.
void Queue::upload(void* to, const void* host, std::size_t bytes) {
  if (bytes == 0) return;
  select();
  check(cudaMemcpyAsync(to, host, bytes, cudaMemcpyHostToDevice, stream_), "upload");
}

void Queue::download(void* host, const void* from, std::size_t bytes) {
  select();
  if (bytes > 0) check(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, stream_), "download");
  wait();
}

void Queue::clear(void* memory, std::size_t bytes) {
  if (bytes == 0) return;
  select();
  check(cudaMemsetAsync(memory, 0, bytes, stream_), "clear memory");
}

void Queue::wait() {
  select();
  check(cudaStreamSynchronize(stream_), "finish its work");
}

std::byte* Queue::scratch(std::size_t bytes, Scratch which) {
  const auto index = static_cast<std::size_t>(which);
  if (bytes > scratch_bytes_[index]) {
    wait();
    scratch_[index].reset();
    scratch_bytes_[index] = 0;
    scratch_[index] = allocate(bytes);
    scratch_bytes_[index] = bytes;
  }
  return static_cast<std::byte*>(scratch_[index].get());
}

// Launches nothing, but lets the scratch grow, which it may not during a capture.
void Queue::rehearse(const Replay& operations) {
  is_rehearsing_ = true;
  try {
    operations();
  } catch (...) {
    is_rehearsing_ = false;
    throw;
  }
  is_rehearsing_ = false;
}

cudaGraph_t Queue::capture(const Replay& operations) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "begin a graph");
  try {
    operations();
  } catch (...) {
    if (cudaStreamEndCapture(stream_, &graph) == cudaSuccess) release_graph(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream_, &graph), "end a graph");
  return graph;
}

Replay Queue::record(const Replay& operations) {
  select();
  rehearse(operations);
  const std::shared_ptr<std::remove_pointer_t<cudaGraph_t>> graph(capture(operations), release_graph);
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiateWithFlags(&made, graph.get(), 0), "prepare a graph");
  const std::shared_ptr<std::remove_pointer_t<cudaGraphExec_t>> executable(made, release_executable);
  return [this, executable, kept_scratch = scratch_] {
    select();
    check(cudaGraphLaunch(executable.get(), stream_), "launch a graph");
  };
}

}  // namespace thermite::kernels::THERMITE_GPU
