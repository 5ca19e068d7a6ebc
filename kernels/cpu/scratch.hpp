#pragma once

#include <cstddef>
#include <vector>

namespace thermite::kernels::cpu {

// Memory that grows to the largest size asked of it, and starts on a cache line.
class Scratch {
 public:
  // What it held is lost if it grows.
  template <class T>
  T* reserve(std::size_t count) {
    const std::size_t lines = (count * sizeof(T) + sizeof(Line) - 1) / sizeof(Line);
    if (lines > lines_.size()) lines_.assign(lines, {});
    return get<T>();
  }
  template <class T>
  T* get() {
    return reinterpret_cast<T*>(lines_.data());
  }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  std::vector<Line> lines_;
};

}  // namespace thermite::kernels::cpu
