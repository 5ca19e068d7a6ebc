#include "cuda/device.hpp"

#include "cuda/operations.hpp"
#include "cuda/repack.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

class GpuDevice final : public Device {
 public:
  GpuDevice(int index, DeviceInfo description) : description_(std::move(description)), queue_(index) {}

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

  std::unique_ptr<Matrix> load(const Tensor& tensor) override { return repack(queue_, tensor); }
  std::size_t cache_bytes(const CacheShape& shape) const override { return bytes_of_cache(shape); }

  void upload(void* to, const void* host, std::size_t bytes) override { queue_.upload(to, host, bytes); }
  void download(void* host, const void* from, std::size_t bytes) override {
    queue_.download(host, from, bytes);
  }
  void clear(void* memory, std::size_t bytes) override { queue_.clear(memory, bytes); }
  void wait() override { queue_.wait(); }

  void run(const RmsNorm& operation) override { enqueue(selected(), operation, operation.width); }
  void run(const Multiply& operation) override { enqueue(selected(), operation); }
  void run(const Rope& operation) override { enqueue(selected(), operation); }
  void run(const Attention& operation) override { enqueue(selected(), operation); }
  void run(const DeltaRule& operation) override { enqueue(selected(), operation); }
  void run(const Sample& operation) override { enqueue(selected(), operation); }

  Replay record(Replay operations) override { return queue_.record(operations); }
  void stream(const void* memory, std::size_t bytes) override { enqueue_reading(selected(), memory, bytes); }

 private:
  Queue& selected() {
    queue_.select();
    return queue_;
  }

  DeviceInfo description_;
  Queue queue_;
};

}  // namespace

std::unique_ptr<Device> make_device(int index, DeviceInfo description) {
  return std::make_unique<GpuDevice>(index, std::move(description));
}

}  // namespace thermite::kernels::THERMITE_GPU
