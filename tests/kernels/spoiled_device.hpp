#pragma once

#include "reference/host_device.hpp"

namespace thermite::kernels::testing {

// The CPU, with less memory or with a fault.
class SpoiledDevice : public HostDevice {
 public:
  DeviceInfo describe() const override { return cpu_->describe(); }
  std::uint64_t free_bytes() const override { return free; }
  std::unique_ptr<Matrix> load(const Tensor& tensor) override { return cpu_->load(tensor); }
  std::size_t cache_bytes(const CacheShape& shape) const override { return cpu_->cache_bytes(shape); }
  void run(const RmsNorm& op) override { cpu_->run(op); }
  void run(const Rope& op) override { cpu_->run(op); }
  void run(const Attention& op) override { cpu_->run(op); }
  void run(const DeltaRule& op) override { cpu_->run(op); }
  void run(const Sample& op) override { cpu_->run(op); }
  void run(const Multiply& op) override {
    cpu_->run(op);
    if (after_multiply) after_multiply(op);
  }
  void stream(const void* memory, std::size_t bytes) override { cpu_->stream(memory, bytes); }

  std::uint64_t free = 1 << 30;
  std::function<void(const Multiply&)> after_multiply;

 private:
  std::unique_ptr<Device> cpu_ = open_device("cpu", 1);
};

}  // namespace thermite::kernels::testing
