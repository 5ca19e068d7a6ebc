#pragma once

#include "thermite/kernels.hpp"

namespace thermite::kernels {

// What the devices that compute in the host's memory have in common.
class HostDevice : public Device {
 public:
  std::uint64_t free_bytes() const override;
  Buffer allocate(std::size_t bytes) override;
  Buffer allocate_sparse(std::size_t bytes) override;
  void upload(void* to, const void* host, std::size_t bytes) override;
  void download(void* host, const void* from, std::size_t bytes) override;
  void clear(void* memory, std::size_t bytes) override;
  void wait() override {}

 protected:
  // Zeroed, and taken from the system only as it is written.
  std::shared_ptr<void> allocate_untouched(std::size_t bytes) const;
};

std::uint64_t host_memory_bytes();

}  // namespace thermite::kernels
