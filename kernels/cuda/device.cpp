#include "cuda/device.hpp"

#include "cuda/repack.hpp"
#include "cuda/sequence.hpp"
#include "cuda/tables.hpp"
#include "slab.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

class GpuDevice final : public Device {
 public:
  GpuDevice(int index, DeviceInfo description)
      : description_(std::move(description)), queue_(index), tables_(queue_) {}

  DeviceInfo describe() const override { return description_; }

  std::uint64_t free_bytes() const override {
    queue_.select();
    std::size_t available = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&available, &total), "measure free memory");
    return available;
  }

  Buffer allocate(std::size_t bytes) override {
    Buffer buffer = queue_.allocate(bytes);
    queue_.clear(buffer.get(), bytes);
    return buffer;
  }

  std::unique_ptr<Matrix> load(const Tensor& tensor) override {
    const auto memory =
        slab_.take(matrix_bytes(tensor), [this](std::size_t bytes) { return queue_.allocate(bytes); });
    repack(queue_, tensor, memory.get());
    return std::make_unique<PackedMatrix>(tensor, memory, tables_.of(tensor.type));
  }
  std::size_t cache_bytes(const CacheShape& shape) const override { return gpu_sizes::cache_bytes(shape); }
  std::size_t matrix_bytes(const Tensor& tensor) const override { return gpu_sizes::matrix_bytes(tensor); }
  std::shared_ptr<void> reserve(std::size_t bytes) override {
    return slab_.reset(queue_.allocate(bytes), bytes);
  }

  void upload(void* to, const void* host, std::size_t bytes) override { queue_.upload(to, host, bytes); }
  void download(void* host, const void* from, std::size_t bytes) override {
    queue_.download(host, from, bytes);
  }
  void clear(void* memory, std::size_t bytes) override { queue_.clear(memory, bytes); }
  void wait() override { queue_.wait(); }

  void run(const RmsNorm& operation) override { take(operation); }
  void run(const Multiply& operation) override { take(operation); }
  void run(const Experts& operation) override { take(operation); }
  void run(const Rope& operation) override { take(operation); }
  void run(const Attention& operation) override { take(operation); }
  void run(const DeltaRule& operation) override { take(operation); }
  void run(const Sample& operation) override { take(operation); }

  Replay record(Replay operations) override {
    std::vector<Operation> sequence;
    noted_ = &sequence;
    try {
      operations();
    } catch (...) {
      noted_ = nullptr;
      throw;
    }
    noted_ = nullptr;
    if (sequence.empty()) return [] {};
    return queue_.record([&] { enqueue_sequence(queue_, sequence); });
  }

  void stream(const void* memory, std::size_t bytes) override {
    queue_.select();
    enqueue_reading(queue_, memory, bytes);
  }

 private:
  void take(const Operation& operation) {
    if (noted_ != nullptr) return noted_->push_back(operation);
    queue_.select();
    enqueue_sequence(queue_, {&operation, 1});
  }

  DeviceInfo description_;
  Queue queue_;
  Tables tables_;
  Slab slab_;
  std::vector<Operation>* noted_ = nullptr;  // While recording.
};

}  // namespace

std::unique_ptr<Device> make_device(int index, DeviceInfo description) {
  return std::make_unique<GpuDevice>(index, std::move(description));
}

}  // namespace thermite::kernels::THERMITE_GPU
