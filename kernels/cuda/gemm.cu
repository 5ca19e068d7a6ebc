// Quantised GEMM, for prefill. A run of 64 rows is decoded into shared memory once for 64 columns, and
// multiplied in half2. The groups' scales are folded into those halves, so one loop serves every type.
//
// There are two buffers. While one is multiplied, the next run is on its way from memory, and then goes into
// the other, so a run takes one barrier and no wait for a load.

#include "cuda/decode.cuh"
#include "cuda/norm.cuh"
#include "cuda/tiles.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kGemmThreads = 2 * kGemmTile;  // Each stages a row or a column.
constexpr unsigned kGemmColumns = kGemmTile * kGemmSide / kGemmThreads;

struct StagedRuns {
  uint4 pairs[kQuarters][kGemmTile];
  float scales[kGemmTile];
};

struct GemmStage {
  StagedRuns rows;
  StagedRuns columns;
};

struct GemmMemory {
  GemmStage stages[2];
  float factors[kGemmTile];
};

// A column's four quarters and its scales, or a row's words in the first two and its LaneScales in the
// others.
struct Fetched {
  uint4 units[kQuarters];
  float4 scales;
};

template <typename F>
__device__ __forceinline__ void fetch_row(F, Fetched& fetched, const void* matrix, std::size_t first_step,
                                          unsigned run) {
  const std::byte* step =
      static_cast<const std::byte*>(matrix) + (first_step + run / kStepRuns) * F::kStepBytes;
  const unsigned lane = run % kStepRuns * kTileQuads + threadIdx.x % kTileRows / kLaneRows;
  unsigned words[8] = {};
#pragma unroll
  for (unsigned word = 0; word < F::kWords; ++word)
    words[word] =
        load_item<unsigned>(step + word * kWarp * sizeof(uint4), lane * kLaneRows + threadIdx.x % kLaneRows);
  const LaneScales scales = load_scales<F>(step, lane);
  fetched.units[0] = {words[0], words[1], words[2], words[3]};
  fetched.units[1] = {words[4], words[5], words[6], words[7]};
  fetched.units[2] = scales.fields;
  fetched.units[3] = scales.blocks;
}

template <typename F>
__device__ __forceinline__ void stage_row(F, StagedRuns& stage, const Fetched& fetched, const void* table) {
  constexpr bool kFolds = F::kGroups > 1 || F::kHasMins;
  unsigned words[F::kWords];
#pragma unroll
  for (unsigned word = 0; word < F::kWords; ++word) words[word] = word_of(fetched.units[word / 4], word % 4);
  const Run<F> run(words, {fetched.units[2], fetched.units[3]}, threadIdx.x % kLaneRows);
  const float2 groups[] = {run.group_scales(0), run.group_scales(F::kGroups - 1)};
  // So that no weight is larger than a code can be.
  const auto reach = [](float2 group) {
    return fmaf(fabsf(group.y), F::kHasMins ? 1.0F / F::kCentre : 0, fabsf(group.x));
  };
  const float scale = kFolds ? fmaxf(fmaxf(reach(groups[0]), reach(groups[1])), 0x1p-100F) : groups[0].x;
  stage.scales[threadIdx.x] = scale;
#pragma unroll
  for (unsigned quarter = 0; quarter < kQuarters; ++quarter) {
    Quarter decoded = run.decode(quarter, table);
    if constexpr (kFolds) {
      const float inverse = __fdividef(1.0F, scale);
      const __half2 group =
          __floats2half2_rn(groups[quarter / 2].x * inverse, groups[quarter / 2].y * inverse);
#pragma unroll
      for (__half2& pair : decoded.pairs) pair = __hfma2(pair, __low2half2(group), __high2half2(group));
    }
    stage.pairs[quarter][threadIdx.x] = {bits_of(decoded.pairs[0]), bits_of(decoded.pairs[1]),
                                         bits_of(decoded.pairs[2]), bits_of(decoded.pairs[3])};
  }
}

__device__ __forceinline__ void add_staged_run(float (&totals)[kGemmEach][kGemmColumns],
                                               const GemmStage& stage) {
  constexpr unsigned kColumnGap = kGemmTile / kGemmColumns;
  const unsigned row = threadIdx.x % kGemmSide;
  const unsigned column = threadIdx.x / kGemmSide;
  __half2 sums[kGemmEach][kGemmColumns] = {};
#pragma unroll
  for (unsigned quarter = 0; quarter < kQuarters; ++quarter) {
#pragma unroll
    for (unsigned j = 0; j < kGemmColumns; ++j) {
      const uint4 inputs = stage.columns.pairs[quarter][column + j * kColumnGap];
#pragma unroll
      for (unsigned i = 0; i < kGemmEach; ++i) {
        const uint4 codes = stage.rows.pairs[quarter][row + i * kGemmSide];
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
    for (unsigned j = 0; j < kGemmColumns; ++j) {
      totals[i][j] = fmaf(sum_of_pair(sums[i][j]) * stage.rows.scales[row + i * kGemmSide],
                          stage.columns.scales[column + j * kColumnGap], totals[i][j]);
    }
  }
}

// Beyond the edges, the last tile and the last column are read again, and their results dropped. Shared
// memory has room for three blocks, which leaves a thread 168 registers.
__global__ void __launch_bounds__(kGemmThreads, 3) gemm_kernel(Products products) {
  if (is_spare(products)) return;
  const Tile tile = find_tile(products);
  const Product& product = products.items[tile.product];
  auto& memory = shared_memory<GemmMemory>();
  const unsigned runs = products.width / kRun;
  const unsigned place = threadIdx.x % kGemmTile;
  const bool has_row = threadIdx.x < kGemmTile;
  const std::size_t first_step = std::size_t{divide_up(products.width, kStep)} *
                                 (has_row ? min(tile.index * kGemmTile + place, product.rows - 1) / kTileRows
                                          : min(column_tile() * kGemmTile + place, products.columns - 1));

  Fetched fetched = {};
  float squares = 0;
  float totals[kGemmEach][kGemmColumns] = {};
  // Each turn fetches one run, multiplies the one before it, and stages what it fetched.
#pragma unroll 1
  for (unsigned run = 0; run <= runs; ++run) {
    if (run < runs && has_row) {
      with_type(product.type,
                [&](auto format) { fetch_row(format, fetched, product.weights, first_step, run); });
    } else if (run < runs) {
      const ActivationStep& step =
          static_cast<const ActivationStep*>(products.activations)[first_step + run / kStepRuns];
#pragma unroll
      for (unsigned quarter = 0; quarter < kQuarters; ++quarter)
        fetched.units[quarter] = __ldg(&step.pairs[quarter][run % kStepRuns]);
      fetched.scales = __ldg(&step.scales[run % kStepRuns]);
    }
    if (run > 0) add_staged_run(totals, memory.stages[(run - 1) % 2]);
    GemmStage& stage = memory.stages[run % 2];
    if (run < runs && has_row) {
      with_type(product.type, [&](auto format) { stage_row(format, stage.rows, fetched, product.table); });
    } else if (run < runs) {
#pragma unroll
      for (unsigned quarter = 0; quarter < kQuarters; ++quarter)
        stage.columns.pairs[quarter][place] = fetched.units[quarter];
      stage.columns.scales[place] = fetched.scales.x;
      squares += fetched.scales.w;
    } else if (!has_row) {
      memory.factors[place] =
          products.norm.weight == nullptr ? 1 : inverse_rms(squares, products.width, products.norm.epsilon);
    }
    __syncthreads();
  }
#pragma unroll
  for (unsigned i = 0; i < kGemmEach * kGemmColumns; ++i)
    totals[i % kGemmEach][i / kGemmEach] *=
        memory.factors[threadIdx.x / kGemmSide + i / kGemmEach * (kGemmTile / kGemmColumns)];
  write_square(products, tile, totals);
}

}  // namespace

void gemm(Queue& queue, Products products) {
  const dim3 blocks = products.cut(kGemmTile, kGemmTile);
  queue.launch(gemm_kernel, blocks, kGemmThreads, products);
}

}  // namespace thermite::kernels::THERMITE_GPU
