#pragma once

// One GPU's stream of work, with its scratch memory and its graphs.

#include <array>

#include "cuda/platform.hpp"
#include "thermite/kernels.hpp"

namespace thermite::kernels::THERMITE_GPU {

// Throws std::runtime_error unless the call succeeded.
void check(cudaError_t status, const char* action);

// A size as the kernels hold it. Throws Error if it is too large.
unsigned narrow(std::size_t size);

class Queue {
 public:
  explicit Queue(int device);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  // The current device belongs to the host thread, which may change between calls.
  void select() const;
  unsigned multiprocessors() const { return multiprocessors_; }

  // Not zeroed. Throws Error when the device is full.
  Buffer allocate(std::size_t bytes) const;
  void upload(void* to, const void* host, std::size_t bytes);
  void download(void* host, const void* from, std::size_t bytes);
  void clear(void* memory, std::size_t bytes);
  void wait();

  // An operation may ask once for each. It holds whatever was left there.
  enum class Scratch : std::uint8_t { general, experts, even_handover, odd_handover };
  std::byte* scratch(std::size_t bytes, Scratch which = Scratch::general);

  template <typename Arguments>
  void launch(void (*kernel)(Arguments), dim3 grid, unsigned threads, Arguments arguments) {
    if (is_rehearsing_ || grid.x == 0 || grid.y == 0 || grid.z == 0) return;
    void* pointers[] = {static_cast<void*>(&arguments)};
    check(cudaLaunchKernel(kernel, grid, dim3(threads), pointers, 0, stream_), "launch a kernel");
  }

  Replay record(const Replay& operations);

 private:
  void rehearse(const Replay& operations);
  cudaGraph_t capture(const Replay& operations);

  int device_;
  unsigned multiprocessors_ = 0;
  cudaStream_t stream_ = nullptr;
  std::array<std::shared_ptr<void>, 4> scratch_;  // Shared with the graphs that point into it.
  std::array<std::size_t, 4> scratch_bytes_ = {};
  bool is_rehearsing_ = false;
};

}  // namespace thermite::kernels::THERMITE_GPU
