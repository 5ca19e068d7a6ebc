#pragma once

// How weights and activations lie in a GPU's memory.
//
// A quantised matrix is cut into tiles of 16 rows, and a tile into steps of 256 weights. A warp takes a step
// at a time: lane 4g + q has group g, which is 32 weights, of rows 4q to 4q + 3. A half2 holds values p and p
// + 16 of a group, so its two sums are also the two groups of 16 that Q3_K and Q6_K scale apart.

#include <type_traits>

#include "cuda/platform.hpp"
#include "format/blocks.hpp"
#include "format/visit.hpp"

namespace thermite::kernels::THERMITE_GPU {

inline constexpr unsigned kGroup = 32;
inline constexpr unsigned kPairs = kGroup / 2;
inline constexpr unsigned kQuarters = 4;  // Of a group: four pairs, which are 16 bytes.
inline constexpr unsigned kStepGroups = 8;
inline constexpr unsigned kStep = kGroup * kStepGroups;
inline constexpr unsigned kLaneRows = 4;
inline constexpr unsigned kTileQuads = kWarp / kStepGroups;
inline constexpr unsigned kTileRows = kLaneRows * kTileQuads;

template <Type kType>
struct Format {
  static constexpr unsigned kBits = coding(kType).bits;
  static constexpr bool kIsK = is_k_quant(kType);
  static constexpr bool kHasMins = coding(kType).has_mins;
  static constexpr bool kHasSplitGroups = coding(kType).group == kPairs;
  // Codes are centred even where the format's are not, since smaller sums round less.
  static constexpr unsigned kCentre = 1U << (kBits - 1);
  // A lane's row has one field, its scale as a half; or in a K-quant two: a scale and a min, or two scales.
  static constexpr unsigned kFieldBits = !kIsK ? 16 : kType == Type::q6_k ? 8 : 6;
  static constexpr unsigned kFieldZero = kHasSplitGroups ? 1U << (kFieldBits - 1) : 0;
  using HighFields = std::conditional_t<kFieldBits == 6, std::uint16_t, std::uint32_t>;
  // A quad's four scales as halves, each followed by its min_scale if it has one.
  using BlockScales = std::conditional_t<kHasMins, uint4, uint2>;
};

template <Type kType, bool = is_k_quant(kType)>
struct StepScales {
  alignas(16) std::uint32_t low_fields[kWarp];
  typename Format<kType>::HighFields high_fields[kWarp];
};

template <Type kType>
struct StepScales<kType, true> : StepScales<kType, false> {
  typename Format<kType>::BlockScales blocks[kTileQuads];
};

// As large as the blocks that it replaces.
template <Type kType>
struct WeightStep {
  // [word][lane][row]. The low halves of a row's words are codes 0 to 15 end to end, and the high halves the
  // rest.
  std::uint32_t codes[Format<kType>::kBits][kWarp][kLaneRows];
  StepScales<kType> scales;
};

// A group's largest activation becomes this. Then 32 products with codes of up to 128 still fit a half.
inline constexpr float kActivationPeak = 8;

// One column's. Columns go in batches, and the array is [batch][step][column of the batch].
struct ActivationStep {
  uint4 pairs[kQuarters][kStepGroups];
  float2 scale_and_sum[kStepGroups];
};

inline constexpr unsigned kWidestBatch = 4;
constexpr unsigned batch_width(unsigned columns) { return columns <= 2 ? columns : kWidestBatch; }

// F16 and F32 matrices keep their rows, but padded with zeros: to kLaneRows rows, of a multiple of this.
inline constexpr unsigned kFloatPadding = 8;

}  // namespace thermite::kernels::THERMITE_GPU
