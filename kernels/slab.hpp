#pragma once

#include <memory>

namespace thermite::kernels {

// What Device::reserve set aside, for matrices to take in turn.
class Slab {
 public:
  std::shared_ptr<void> reset(std::shared_ptr<void> memory, std::size_t bytes) {
    memory_ = memory;
    bytes_ = bytes;
    taken_ = 0;
    return memory;
  }

  // The next bytes, which keep the whole alive, or else what `allocate` gives.
  template <class Allocate>
  std::shared_ptr<void> take(std::size_t bytes, const Allocate& allocate) {
    std::shared_ptr<void> whole = memory_.lock();
    if (!whole || bytes > bytes_ - taken_) return allocate(bytes);
    taken_ += bytes;
    return {whole, static_cast<std::byte*>(whole.get()) + (taken_ - bytes)};
  }

 private:
  std::weak_ptr<void> memory_;
  std::size_t bytes_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace thermite::kernels
