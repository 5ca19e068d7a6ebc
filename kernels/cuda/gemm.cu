// Quantised GEMM, for prefill. Codes are decoded into shared memory once for 64 columns, and multiplied in
// half2.

#include "cuda/decode.cuh"
#include "cuda/tiles.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kStageGroups = 2;
static_assert(2 * kStageGroups * kGemmTile == kGemmThreads,
              "each thread stages one group of a row or a column");

struct StagedGroups {
  uint4 pairs[kStageGroups][kQuarters][kGemmTile];
  float2 scales[kStageGroups][kGemmTile];
};

struct GemmStage {
  StagedGroups rows;
  StagedGroups columns;
  // Kept here since the loop has no registers for them.
  const void* row_sources[kGemmTile];
  const ActivationStep* column_sources[kGemmTile];
  Tile tile;
};

template <Type kType>
__device__ __forceinline__ void stage_row(StagedGroups& stage, const WeightStep<kType>* tile, unsigned group,
                                          unsigned place) {
  const WeightStep<kType>& step = tile[group / kStepGroups];
  const unsigned lane = group % kStepGroups * kTileQuads + place % kTileRows / kLaneRows;
  unsigned words[Format<kType>::kBits];
#pragma unroll
  for (unsigned word = 0; word < Format<kType>::kBits; ++word) {
    words[word] = __ldg(&step.codes[word][lane][place % kLaneRows]);
  }
  stage.scales[group % kStageGroups][place] =
      group_scales<kType>(read_scales<false>(step.scales, lane), place % kLaneRows);
#pragma unroll
  for (unsigned quarter = 0; quarter < kQuarters; ++quarter) {
    stage.pairs[group % kStageGroups][quarter][place] = {
        bits_of(code_pair(words, 4 * quarter)), bits_of(code_pair(words, 4 * quarter + 1)),
        bits_of(code_pair(words, 4 * quarter + 2)), bits_of(code_pair(words, 4 * quarter + 3))};
  }
}

__device__ __forceinline__ void stage_column(StagedGroups& stage, const ActivationStep* column,
                                             unsigned group, unsigned place) {
  const ActivationStep& step = column[group / kStepGroups * kWidestBatch];
  stage.scales[group % kStageGroups][place] = __ldg(&step.scale_and_sum[group % kStepGroups]);
#pragma unroll
  for (unsigned quarter = 0; quarter < kQuarters; ++quarter) {
    stage.pairs[group % kStageGroups][quarter][place] = __ldg(&step.pairs[quarter][group % kStepGroups]);
  }
}

template <Type kType>
__device__ __forceinline__ void add_staged_group(float (&totals)[kGemmEach][kGemmEach],
                                                 const GemmStage& stage, unsigned group) {
  const unsigned row = threadIdx.x % kGemmSide;
  const unsigned column = threadIdx.x / kGemmSide;
  __half2 sums[kGemmEach][kGemmEach] = {};
#pragma unroll
  for (unsigned quarter = 0; quarter < kQuarters; ++quarter) {
#pragma unroll
    for (unsigned i = 0; i < kGemmEach; ++i) {
      const uint4 codes = stage.rows.pairs[group][quarter][row + i * kGemmSide];
#pragma unroll
      for (unsigned j = 0; j < kGemmEach; ++j) {
        const uint4 inputs = stage.columns.pairs[group][quarter][column + j * kGemmSide];
#pragma unroll
        for (unsigned pair = 0; pair < 4; ++pair) {
          sums[i][j] = __hfma2(as_half2(word_of(codes, pair)), as_half2(word_of(inputs, pair)), sums[i][j]);
        }
      }
    }
  }
#pragma unroll
  for (unsigned i = 0; i < kGemmEach; ++i) {
#pragma unroll
    for (unsigned j = 0; j < kGemmEach; ++j) {
      totals[i][j] = add_group<kType>(totals[i][j], sums[i][j], stage.rows.scales[group][row + i * kGemmSide],
                                      stage.columns.scales[group][column + j * kGemmSide]);
    }
  }
}

// Beyond the edges, the last tile and the last column are read again, and their results dropped.
template <Type kType>
__global__ void __launch_bounds__(kGemmThreads, 3) gemm_kernel(Products products) {
  if (is_spare(products)) return;
  const Tile tile = find_tile(products);
  const Product& product = products.items[tile.product];
  auto& stage = shared_memory<GemmStage>();
  const unsigned steps = divide_up(products.width, kStep);
  const unsigned place = threadIdx.x % kGemmTile;

  if (threadIdx.x < kGemmTile) {
    const std::size_t packed_tile = min(tile.index * kGemmTile + place, product.rows - 1) / kTileRows;
    stage.row_sources[place] = static_cast<const WeightStep<kType>*>(product.weights) + packed_tile * steps;
    const std::size_t column = min(column_tile() * kGemmTile + place, products.columns - 1);
    stage.column_sources[place] = static_cast<const ActivationStep*>(products.activations) +
                                  column / kWidestBatch * steps * kWidestBatch + column % kWidestBatch;
    if (place == 0) stage.tile = tile;
  }
  __syncthreads();

  float totals[kGemmEach][kGemmEach] = {};
#pragma unroll 1
  for (unsigned group = 0; group < products.width / kGroup; ++group) {
    if (group % kStageGroups == 0) {
      __syncthreads();
      const unsigned own_group = group + threadIdx.x / kGemmTile % kStageGroups;
      if (threadIdx.x < kGemmThreads / 2) {
        stage_row(stage.rows, static_cast<const WeightStep<kType>*>(stage.row_sources[place]), own_group,
                  place);
      } else {
        stage_column(stage.columns, stage.column_sources[place], own_group, place);
      }
      __syncthreads();
    }
    add_staged_group<kType>(totals, stage, group % kStageGroups);
  }
  write_square(products, stage.tile, totals);
}

}  // namespace

void gemm(Queue& queue, Products products) {
  const dim3 blocks = products.cut(kGemmTile, kGemmTile);
  visit_quantised(products.type,
                  [&]<Type kType>() { queue.launch(gemm_kernel<kType>, blocks, kGemmThreads, products); });
}

}  // namespace thermite::kernels::THERMITE_GPU
