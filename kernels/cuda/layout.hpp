#pragma once

// How weights and activations lie in a GPU's memory.
//
// A quantised matrix is cut into tiles of 16 rows, and a tile into steps of 256 weights, each as large as the
// blocks that it replaces. A warp takes a step at a time: lane 4r + q has run r (format/coding.hpp) of rows
// 4q to 4q + 3. A half2 holds a pair of neighbours, and four pairs are a quarter of a run. A step has
//   words    as [word][lane][row]
//   fields   a lane's four end to end, in slices of 16, 8, 4, 2 and 1 bytes, each for all lanes
//   blocks   if groups have scales, each row's scale as a half, followed by its min_scale if it has one
//
// Plain codes lie end to end, the even ones in the words' low halves and the odd ones in the high halves. In
// IQ4 a byte is a pair, which a table turns into halves. Indices into a codebook lie end to end too, and go
// on in the field, where the signs of whole entries and the scales follow. The last word has the other signs,
// as sign_place says. Even signs are stored as their running parity, whose last is zero, which leaves the top
// four bits for the scale or the indices.

#include "cuda/platform.hpp"
#include "cuda/sizes.hpp"

namespace thermite::kernels::THERMITE_GPU {

using gpu_sizes::kLaneRows;
using gpu_sizes::kStep;
using gpu_sizes::kTileRows;
using gpu_sizes::kWidestBatch;
// Matrices of floats keep their rows, but padded with zeros: to kLaneRows rows, of a multiple of this.
using gpu_sizes::kFloatPadding;

inline constexpr unsigned kRun = kRunWeights;
inline constexpr unsigned kQuarters = 4;
inline constexpr unsigned kStepRuns = kStep / kRun;
inline constexpr unsigned kTileQuads = kTileRows / kLaneRows;
inline constexpr unsigned kMostTableBytes = 8192;

__host__ __device__ constexpr unsigned sign_place(unsigned weight) {
  return weight % 2 * 16 + weight % 8 / 2 * 4 + weight / 8;
}

template <Type kType>
struct Format {
  static constexpr Coding kCode = coding(kType);
  static constexpr unsigned kWords = kCode.bits;
  static constexpr unsigned kGroups = kCode.run_groups();  // Of a run.
  static constexpr bool kHasGroupScales = kCode.has_groups();
  static constexpr bool kHasMins = kCode.has_mins;
  static constexpr bool kHasTable = kCode.has_levels();
  static constexpr unsigned kEntrySize = kCode.entry_size;
  static constexpr unsigned kIndexBits = kCode.index_bits;
  static constexpr unsigned kIndexWords = kEntrySize == 4 ? 2 : 1;
  static constexpr Signs kSigns = kCode.signs;
  static constexpr unsigned kScaleBits = kCode.scale_bits;
  static constexpr unsigned kScaleZero = kCode.scale_zero;
  // Codes are centred even where the format's are not, since smaller sums round less.
  static constexpr unsigned kCentre = 1U << (kWords - 1);

  static constexpr unsigned kFieldBits = kCode.field_bits();
  static constexpr unsigned kEntrySignsAt = kEntrySize == 0 ? 0 : kRun / kEntrySize * (kIndexBits - 8);
  static constexpr unsigned kScalesAt = kFieldBits == 0 ? 0 : kFieldBits - kCode.run_scale_bits();

  static constexpr unsigned kFieldBytes = kLaneRows * kFieldBits / 8;
  static constexpr unsigned kFieldsAt = kWords * kWarp * sizeof(uint4);
  static constexpr unsigned kBlocksAt = kFieldsAt + kFieldBytes * kWarp;
  static constexpr unsigned kBlockBytes = !kHasGroupScales ? 0 : kHasMins ? 4 : 2;
  static constexpr unsigned kStepBytes = kBlocksAt + kBlockBytes * kTileRows;

  // How many of a lane's bytes come before the slice of this size.
  __host__ __device__ static constexpr unsigned before_slice(unsigned size) {
    return kFieldBytes / (2 * size) * (2 * size);
  }
};

// A run's largest activation becomes this. Then 32 products with codes of up to 128 still fit a half.
inline constexpr float kActivationPeak = 8;

// The array is [column][step]. A norm's weights are in these, but not its factor, which the products apply.
// So a run can be made without knowing the rest of its column.
struct ActivationStep {
  uint4 pairs[kQuarters][kStepRuns];
  // Of each run: its scale, its sum, the sum of its first half, and the squares that the norm needs.
  float4 scales[kStepRuns];
};
static_assert(sizeof(ActivationStep) == gpu_sizes::kActivationStepBytes);

}  // namespace thermite::kernels::THERMITE_GPU
