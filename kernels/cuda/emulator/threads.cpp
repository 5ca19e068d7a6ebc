#include "cuda/emulator/threads.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <boost/context/detail/fcontext.hpp>
#include <cstring>

namespace thermite::kernels::emulated {
namespace {

// The bare switch, since Boost's fibers unwind with exceptions, which AddressSanitizer cannot follow across
// stacks.
namespace context = boost::context::detail;

constexpr unsigned kLanes = 32;
// Room for a sanitizer's report. The odd part keeps the stacks' tops out of each other's cache sets.
constexpr std::size_t kStackBytes = (256 << 10) + 17 * 64;

enum class Waits : std::uint8_t { warp, block, nothing };

struct Thread {
  context::fcontext_t fiber = nullptr;
  Waits waits = Waits::nothing;
  int line = 0;
  unsigned source_lane = 0;
  std::uint64_t brought = 0;
  std::uint64_t taken = 0;

  bool is_with(const Thread& other) const { return waits == other.waits && line == other.line; }
};

Thread threads[kMaxThreads];
context::fcontext_t scheduler = nullptr;
const Launch* running = nullptr;
const char* fault = nullptr;
std::unique_ptr<std::byte[]> shared_storage;
std::size_t shared_bytes = 0;

void pause(Waits waits, int line) {
  threads[threadIdx.x].waits = waits;
  threads[threadIdx.x].line = line;
  scheduler = context::jump_fcontext(scheduler, nullptr).fctx;
}

// One fiber is the same thread of each block in turn.
void thread_main(context::transfer_t from) {
  scheduler = from.fctx;
  for (;;) {
    running->thread();
    pause(Waits::nothing, 0);
  }
}

void start_fibers(unsigned count) {
  static void* const stacks = mmap(nullptr, kMaxThreads * kStackBytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stacks == MAP_FAILED) throw std::bad_alloc();
  for (unsigned index = 0; index < count; ++index) {
    threads[index].fiber = context::make_fcontext(static_cast<std::byte*>(stacks) + (index + 1) * kStackBytes,
                                                  kStackBytes, thread_main);
  }
}

template <typename Count>
Count in_order(Count turn, Count count, ThreadOrder order) {
  return order == ThreadOrder::ascending ? turn : count - 1 - turn;
}

// Until its lanes have ended, or wait for the block.
void run_warp(unsigned first, unsigned count, ThreadOrder order) {
  Thread* const lanes = threads + first;
  while (fault == nullptr) {
    bool is_meeting = false;
    for (unsigned turn = 0; turn < count; ++turn) {
      const unsigned lane = in_order(turn, count, order);
      threadIdx.x = first + lane;
      lanes[lane].fiber = context::jump_fcontext(lanes[lane].fiber, nullptr).fctx;
      is_meeting |= lanes[lane].waits == Waits::warp;
    }
    if (!is_meeting) return;
    for (unsigned lane = 0; lane < count; ++lane) {
      if (count != kLanes || !lanes[lane].is_with(lanes[0]))
        fault = "not all 32 lanes came to a warp's operation";
      lanes[lane].taken = lanes[lanes[lane].source_lane].brought;
    }
  }
}

void run_block(unsigned count, ThreadOrder order) {
  if (shared_storage) std::memset(shared_storage.get(), 0xff, shared_bytes);
  const unsigned warps = (count + kLanes - 1) / kLanes;
  do {
    for (unsigned turn = 0; turn < warps; ++turn) {
      const unsigned first = in_order(turn, warps, order) * kLanes;
      run_warp(first, std::min(kLanes, count - first), order);
    }
    for (unsigned index = 0; index < count && fault == nullptr; ++index) {
      if (!threads[index].is_with(threads[0])) fault = "not all threads of a block came to a barrier";
    }
  } while (fault == nullptr && threads[0].waits == Waits::block);
}

}  // namespace

const char* run_grid(const Launch& launch, ThreadOrder order) {
  running = &launch;
  fault = nullptr;
  gridDim = launch.grid;
  blockDim = launch.block;
  threadIdx = {0, 0, 0};
  shared_storage.reset();
  shared_bytes = 0;
  start_fibers(launch.block.x);
  const std::uint64_t blocks = std::uint64_t{gridDim.x} * gridDim.y * gridDim.z;
  for (std::uint64_t turn = 0; turn < blocks && fault == nullptr; ++turn) {
    const std::uint64_t block = in_order(turn, blocks, order);
    blockIdx = dim3(block % gridDim.x, block / gridDim.x % gridDim.y, block / gridDim.x / gridDim.y);
    run_block(launch.block.x, order);
  }
  return fault;
}

void meet_block(int line) { pause(Waits::block, line); }

std::uint64_t meet_warp(int line, unsigned mask, std::uint64_t value, unsigned lane) {
  if (mask != 0xffffffff) fault = "the emulator takes only the mask of a whole warp";
  Thread& thread = threads[threadIdx.x];
  thread.brought = value;
  thread.source_lane = lane % kLanes;
  pause(Waits::warp, line);
  return thread.taken;
}

void* block_memory(std::size_t bytes) {
  if (bytes == shared_bytes) return shared_storage.get();
  if (shared_bytes != 0) {
    fault = "a kernel has two structures in shared memory";
    pause(Waits::nothing, 0);
  }
  shared_storage = std::make_unique_for_overwrite<std::byte[]>(bytes);
  shared_bytes = bytes;
  return std::memset(shared_storage.get(), 0xff, bytes);
}

}  // namespace thermite::kernels::emulated
