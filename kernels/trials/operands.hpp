#pragma once

#include <algorithm>
#include <limits>

#include "format/random_tensor.hpp"
#include "thermite/kernels.hpp"

namespace thermite::kernels {

// Owns the seeded operands of one case on one device.
class Bench {
 public:
  Bench(Device& used, std::uint64_t seed) : device(used), random(seed) {}

  void* zeros(std::size_t bytes) { return buffers_.emplace_back(device.allocate(bytes)).get(); }

  template <class T>
  T* put(const std::vector<T>& values) {
    void* memory = zeros(values.size() * sizeof(T));
    device.upload(memory, values.data(), values.size() * sizeof(T));
    return static_cast<T*>(memory);
  }
  float* normals(std::size_t count, float deviation = 1, float mean = 0) {
    return put(random.normals(count, deviation, mean));
  }
  const std::int32_t* position(std::size_t at) { return put(std::vector{static_cast<std::int32_t>(at)}); }
  Norm norm(std::size_t width) { return {normals(width, 0.3F, 1), 1e-6F}; }

  const Matrix* load(const Tensor& tensor) { return matrices_.emplace_back(device.load(tensor)).get(); }
  const Matrix* matrix(Type type, std::size_t rows, std::size_t width) {
    return load({type, rows, width, random_weights(type, rows * width, 0.05F, random).data()});
  }

  // As a model does: a small step is recorded first.
  template <class Operation>
  void run(const Operation& operation) {
    if (operation.columns > kSmallBatch) return device.run(operation);
    const Replay replay = device.record([&] { device.run(operation); });
    replay();
    device.wait();
  }

  // Filled with noise, and followed by marks that show a write past its end.
  float* output(std::size_t count) {
    std::vector<float> values = random.normals(count);
    values.resize(count + kMarks, kMark);
    return put(values);
  }
  // All NaN if the marks are gone.
  std::vector<float> read(const float* output, std::size_t count) {
    std::vector<float> values(count + kMarks);
    device.download(values.data(), output, values.size() * sizeof(float));
    if (!std::all_of(values.end() - kMarks, values.end(), [](float value) { return value == kMark; }))
      std::ranges::fill(values, std::numeric_limits<float>::quiet_NaN());
    values.resize(count);
    return values;
  }

  Device& device;
  Random random;

 private:
  static constexpr std::size_t kMarks = 16;
  static constexpr float kMark = -0.001234F;

  std::vector<Buffer> buffers_;
  std::vector<std::unique_ptr<Matrix>> matrices_;
};

}  // namespace thermite::kernels
