#pragma once

// Checks a device's kernels against the reference, and times them.

#include "thermite/kernels.hpp"

namespace thermite::kernels {

struct KernelInfo {
  std::string name;  // gemv/Q4_0, attention/q8
  std::string summary;
  double bound = 0;  // On the relative RMS error of each column.
};
std::vector<KernelInfo> list_kernels();

// Both functions take the kernels whose names start with `prefix`, and throw Error if there is none.

struct KernelCheck {
  std::string kernel;
  double bound = 0;
  double error =
      0;  // The worst case's. Infinite for a NaN, a stray write, or a result that depends on its batch.
  std::string worst_case;
  std::size_t cases = 0;

  bool passed() const { return error <= bound; }
};
std::vector<KernelCheck> check_kernels(Device& device, std::string_view prefix = "", std::uint64_t seed = 1);

struct KernelTiming {
  std::string kernel;
  std::string shape;
  double seconds = 0;  // Of one call: the median of the rounds.
  double bytes = 0;    // That the call must read from memory.
  double operations = 0;
  double bandwidth = 0;  // Bytes a second of plain reading, measured in turns with the kernel.
};
// The shapes are a 27B model's. For a device as slow as an emulator, `is_tiny` shrinks them to almost
// nothing.
std::vector<KernelTiming> benchmark_kernels(Device& device, std::string_view prefix = "",
                                            bool is_tiny = false);

// Bytes a second, reading this much, but at most 768 MiB or half of what is free.
double measure_bandwidth(Device& device, std::uint64_t bytes = UINT64_MAX);

}  // namespace thermite::kernels
