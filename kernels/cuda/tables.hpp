#pragma once

#include "cuda/queue.hpp"

namespace thermite::kernels::THERMITE_GPU {

// What the kernels look the IQ types' codes up in, on one GPU.
class Tables {
 public:
  explicit Tables(Queue& queue);

  // Empty for a type that needs none.
  std::span<const uint4> of(Type type) const;

 private:
  Buffer memory_{nullptr, nullptr};
  std::vector<std::size_t> starts_;  // For each type, and then the end.
};

}  // namespace thermite::kernels::THERMITE_GPU
