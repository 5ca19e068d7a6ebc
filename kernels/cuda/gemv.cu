// Quantised GEMV. A block has a tile of 16 rows, and its warps take the tile's steps in turn, so that even a
// matrix of few rows fills the GPU.

#include "cuda/decode.cuh"
#include "cuda/tiles.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kGemvWarps = 4;
constexpr unsigned kGemvThreads = kGemvWarps * kWarp;
constexpr unsigned kGemvResidentBlocks = 6;  // Leaves a thread 80 registers.

template <Type kType>
struct LaneWeights {
  unsigned codes[kLaneRows][Format<kType>::kBits];
  PackedScales scales;
};

// Codes are read once, so they are streamed and leave the caches to the activations.
template <Type kType>
__device__ __forceinline__ LaneWeights<kType> load_weights(const WeightStep<kType>& step, unsigned lane) {
  LaneWeights<kType> weights;
#pragma unroll
  for (unsigned word = 0; word < Format<kType>::kBits; ++word) {
    const uint4 rows = __ldcs(reinterpret_cast<const uint4*>(step.codes[word][lane]));
#pragma unroll
    for (unsigned row = 0; row < kLaneRows; ++row) weights.codes[row][word] = word_of(rows, row);
  }
  weights.scales = load_scales(step, lane);
  return weights;
}

template <Type kType, unsigned kColumns>
__device__ __forceinline__ void add_step(float (&totals)[kLaneRows][kColumns],
                                         const LaneWeights<kType>& weights, const ActivationStep* activations,
                                         unsigned group) {
  __half2 sums[kLaneRows][kColumns] = {};
#pragma unroll
  for (unsigned quarter = 0; quarter < kQuarters; ++quarter) {
    uint4 inputs[kColumns];
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column) {
      inputs[column] = __ldg(&activations[column].pairs[quarter][group]);
    }
#pragma unroll
    for (unsigned pair = 0; pair < 4; ++pair) {
#pragma unroll
      for (unsigned row = 0; row < kLaneRows; ++row) {
        const __half2 codes = code_pair(weights.codes[row], 4 * quarter + pair);
#pragma unroll
        for (unsigned column = 0; column < kColumns; ++column) {
          sums[row][column] = __hfma2(codes, as_half2(word_of(inputs[column], pair)), sums[row][column]);
        }
      }
    }
  }
#pragma unroll
  for (unsigned row = 0; row < kLaneRows; ++row) {
    const float2 scales = group_scales<kType>(weights.scales, row);
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column) {
      totals[row][column] = add_group<kType>(totals[row][column], sums[row][column], scales,
                                             __ldg(&activations[column].scale_and_sum[group]));
    }
  }
}

// A batch's unused columns hold anything, and their results are dropped.
template <Type kType, unsigned kColumns>
__global__ void __launch_bounds__(kGemvThreads, kGemvResidentBlocks) gemv_kernel(Products products) {
  for_own_tiles(products, [&](const Product& product, unsigned tile, unsigned batch) {
    const unsigned warp = threadIdx.x / kWarp;
    const unsigned lane = threadIdx.x % kWarp;
    const unsigned group = lane / kTileQuads;
    const unsigned steps = divide_up(products.width, kStep);
    const auto* weights =
        static_cast<const WeightStep<kType>*>(product.weights) + std::size_t{tile} * steps + warp;
    const auto* activations =
        static_cast<const ActivationStep*>(products.activations) + (batch * steps + warp) * kColumns;

    float totals[kLaneRows][kColumns] = {};
#pragma unroll 1
    for (unsigned step = warp; step < steps; step += kGemvWarps) {
      add_step(totals, load_weights(*weights, lane), activations, group);
      weights += kGemvWarps;
      activations += kGemvWarps * kColumns;
    }

    auto& sums = shared_memory<PartialSums<kTileRows, kColumns, kGemvWarps * kStepGroups>>();
#pragma unroll
    for (unsigned row = 0; row < kLaneRows; ++row) {
#pragma unroll
      for (unsigned column = 0; column < kColumns; ++column) {
        sums.parts[column][lane % kTileQuads * kLaneRows + row][threadIdx.x / kTileQuads] =
            totals[row][column];
      }
    }
    sums.write(product, tile * kTileRows, batch * kColumns, products.columns);
  });
}

}  // namespace

void gemv(Queue& queue, Type type, Products products) {
  const unsigned width = batch_width(products.columns);
  const unsigned blocks = products.cut(kTileRows, width);
  visit_quantised(type, [&]<Type kType>() {
    const auto kernel = width == 1   ? gemv_kernel<kType, 1>
                        : width == 2 ? gemv_kernel<kType, 2>
                                     : gemv_kernel<kType, kWidestBatch>;
    queue.launch(kernel, blocks, kGemvThreads, products);
  });
}

}  // namespace thermite::kernels::THERMITE_GPU
