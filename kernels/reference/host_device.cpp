#include "reference/host_device.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>

namespace thermite::kernels {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

// The number after `key` in a file of the kernel's, or no limit if there is none.
std::uint64_t number_after(const char* file, std::string_view key, std::uint64_t unit) {
  std::ifstream in(file);
  for (std::string word; !key.empty() && in >> word && word != key;) {
  }
  std::uint64_t number = 0;
  return in >> number ? number * unit : UINT64_MAX;
}

std::uint64_t container_limit() { return number_after("/sys/fs/cgroup/memory.max", "", 1); }

Error no_room_for(std::size_t bytes) {
  return Error{"the machine has no room for " + std::to_string(bytes >> 20) + " MiB more"};
}

}  // namespace

std::uint64_t host_memory_bytes() {
  return std::min(number_after("/proc/meminfo", "MemTotal:", 1024), container_limit());
}

std::uint64_t HostDevice::free_bytes() const {
  return std::min(number_after("/proc/meminfo", "MemAvailable:", 1024), container_limit());
}

Buffer HostDevice::allocate(std::size_t bytes) {
  // Linux would grant more than it has, and kill us when the zeros are written.
  const bool fits = bytes < 32 * kHugePage || bytes <= free_bytes();
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  void* memory = nullptr;
  if (!fits || posix_memalign(&memory, alignment, std::max<std::size_t>(bytes, 1)) != 0)
    throw no_room_for(bytes);
  if (bytes >= kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
  return {std::memset(memory, 0, bytes), std::free};
}

Buffer HostDevice::allocate_sparse(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t size = (bytes / page + 1) * page;
  void* memory = nullptr;
  if (posix_memalign(&memory, page, size) != 0) throw no_room_for(bytes);
  // Pages that are given back read as zeros.
  if (madvise(memory, size, MADV_DONTNEED) != 0) std::memset(memory, 0, size);
  return {memory, std::free};
}

std::shared_ptr<void> HostDevice::allocate_untouched(std::size_t bytes) const {
  // The spare page lets the memory start at a huge page.
  const std::size_t size = bytes + kHugePage;
  void* mapped = bytes > free_bytes()
                     ? MAP_FAILED
                     : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw no_room_for(bytes);
  void* start = mapped;
  std::size_t room = size;
  madvise(std::align(kHugePage, bytes, start, room), bytes, MADV_HUGEPAGE);
  return {start, [mapped, size](void*) { munmap(mapped, size); }};
}

void HostDevice::upload(void* to, const void* host, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, host, bytes);
}

void HostDevice::download(void* host, const void* from, std::size_t bytes) { upload(host, from, bytes); }

void HostDevice::clear(void* memory, std::size_t bytes) { std::memset(memory, 0, bytes); }

}  // namespace thermite::kernels
