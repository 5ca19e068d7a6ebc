#pragma once

#include <algorithm>

#include "thermite/kernels.hpp"

namespace thermite::kernels::testing {

// Another device, with less memory or with a fault.
class SpoiledDevice : public Device {
 public:
  explicit SpoiledDevice(std::unique_ptr<Device> sound = open_device("cpu", 1)) : sound_(std::move(sound)) {}

  DeviceInfo describe() const override { return sound_->describe(); }
  std::uint64_t free_bytes() const override { return std::min(free, sound_->free_bytes()); }
  Buffer allocate(std::size_t bytes) override { return sound_->allocate(bytes); }
  std::unique_ptr<Matrix> load(const Tensor& tensor) override {
    ++loads;
    if (info(tensor.type).name != misread_type) return sound_->load(tensor);
    std::vector<std::byte> bytes(tensor.data, tensor.data + tensor.bytes());
    const std::size_t step = std::max<std::size_t>(info(tensor.type).block_bytes, 16);
    for (std::size_t at = 10; at < bytes.size(); at += step) bytes[at] ^= std::byte{0x44};
    return sound_->load({tensor.type, tensor.rows, tensor.width, bytes.data()});
  }
  std::size_t cache_bytes(const CacheShape& shape) const override { return sound_->cache_bytes(shape); }
  std::size_t matrix_bytes(const Tensor& tensor) const override { return sound_->matrix_bytes(tensor); }
  std::shared_ptr<void> reserve(std::size_t bytes) override { return sound_->reserve(bytes); }
  void upload(void* to, const void* host, std::size_t bytes) override { sound_->upload(to, host, bytes); }
  void download(void* host, const void* from, std::size_t bytes) override {
    sound_->download(host, from, bytes);
  }
  void clear(void* memory, std::size_t bytes) override { sound_->clear(memory, bytes); }
  void wait() override { sound_->wait(); }
  void run(const RmsNorm& op) override { sound_->run(op); }
  void run(const Experts& op) override { sound_->run(op); }
  void run(const Rope& op) override { sound_->run(op); }
  void run(const Attention& op) override { sound_->run(op); }
  void run(const DeltaRule& op) override { sound_->run(op); }
  void run(const Sample& op) override { sound_->run(op); }
  void run(const Multiply& op) override {
    sound_->run(op);
    if (after_multiply) after_multiply(op);
  }
  Replay record(Replay operations) override { return sound_->record(std::move(operations)); }
  void stream(const void* memory, std::size_t bytes) override { sound_->stream(memory, bytes); }

  std::uint64_t free = UINT64_MAX;
  std::string misread_type;  // Two bits of each of its blocks are read wrongly.
  std::function<void(const Multiply&)> after_multiply;
  std::size_t loads = 0;

 private:
  std::unique_ptr<Device> sound_;
};

}  // namespace thermite::kernels::testing
