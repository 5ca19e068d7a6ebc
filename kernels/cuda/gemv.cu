// Quantised GEMV. One kernel has a loop for every type, so that matrices of any mix share a launch. A block
// has two tiles, whose 32 rows are one run of the next product's activations. Four warps share a tile's
// steps, so that even a matrix of few rows fills the GPU.

#include "cuda/decode.cuh"
#include "cuda/handover.cuh"
#include "cuda/norm.cuh"
#include "cuda/tiles.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kTileWarps = 4;
constexpr unsigned kGemvRows = kRun;
constexpr unsigned kGemvWarps = kTileWarps * kGemvRows / kTileRows;
constexpr unsigned kGemvThreads = kGemvWarps * kWarp;
constexpr unsigned kGemvParts = kTileWarps * kStepRuns;  // Partial sums of a row.
constexpr unsigned kGemvResidentBlocks = 2;              // Leaves a thread 128 registers.
// Each type's loop counts in steps of this plus its number, by which sass_report.py tells the loops apart.
constexpr unsigned kLoopMark = 0x1f00;

template <unsigned kColumns>
struct GemvMemory {
  union {
    uint4 staged[kGemvWarps][kColumns][kQuarters][kStepRuns];
    float parts[kColumns][kGemvRows][kGemvParts + kPartPadding];
  };
  uint4 table[kMostTableBytes / sizeof(uint4)];
  // The loops have no registers for these.
  float results[kColumns][kGemvRows];
  float factors[kColumns];
  unsigned inputs[kColumns];
  Tile tile;
};

template <typename F>
struct LaneWeights {
  unsigned words[kLaneRows][F::kWords];
  LaneScales scales;
};

// Codes are read once, so they are streamed and leave the caches to the activations.
template <typename F>
__device__ __forceinline__ LaneWeights<F> load_weights(const std::byte* step, unsigned lane) {
  LaneWeights<F> weights;
#pragma unroll
  for (unsigned word = 0; word < F::kWords; ++word) {
    const uint4 rows = __ldcs(reinterpret_cast<const uint4*>(step) + lane + word * kWarp);
#pragma unroll
    for (unsigned row = 0; row < kLaneRows; ++row) weights.words[row][word] = word_of(rows, row);
  }
  weights.scales = load_scales<F>(step, lane);
  return weights;
}

// As much of them as the type needs.
template <typename F>
__device__ __forceinline__ float4 load_run_scales(const float4* scales) {
  if constexpr (F::kHasMins && F::kGroups == 2) return __ldg(scales);
  if constexpr (F::kHasMins) {
    const float2 two = __ldg(reinterpret_cast<const float2*>(scales));
    return {two.x, two.y, 0, 0};
  }
  return {__ldg(&scales->x), 0, 0, 0};
}

template <typename F, unsigned kColumns>
__device__ __forceinline__ void add_step(float (&totals)[kLaneRows][kColumns], const LaneWeights<F>& weights,
                                         const float4 (&scales)[kColumns],
                                         const GemvMemory<kColumns>& memory) {
  constexpr unsigned kGroupQuarters = kQuarters / F::kGroups;
  const auto& staged = memory.staged[threadIdx.x / kWarp];
  const Run<F> runs[] = {{weights.words[0], weights.scales, 0},
                         {weights.words[1], weights.scales, 1},
                         {weights.words[2], weights.scales, 2},
                         {weights.words[3], weights.scales, 3}};
#pragma unroll
  for (unsigned group = 0; group < F::kGroups; ++group) {
    __half2 sums[kLaneRows][kColumns] = {};
#pragma unroll
    for (unsigned quarter = group * kGroupQuarters; quarter < (group + 1) * kGroupQuarters; ++quarter) {
      uint4 inputs[kColumns];
#pragma unroll
      for (unsigned column = 0; column < kColumns; ++column)
        inputs[column] = staged[column][quarter][threadIdx.x % kWarp / kTileQuads];
#pragma unroll
      for (unsigned row = 0; row < kLaneRows; ++row) {
        const Quarter decoded = runs[row].decode(quarter, memory.table);
#pragma unroll
        for (unsigned i = 0; i < 4 * kColumns; ++i)
          sums[row][i / 4] =
              __hfma2(decoded.pairs[i % 4], as_half2(word_of(inputs[i / 4], i % 4)), sums[row][i / 4]);
      }
    }
#pragma unroll
    for (unsigned row = 0; row < kLaneRows; ++row) {
      const float2 own = runs[row].group_scales(group);
#pragma unroll
      for (unsigned column = 0; column < kColumns; ++column) {
        const float4 run = scales[column];
        float& total = totals[row][column];
        if constexpr (F::kHasMins)
          total = fmaf(own.y, F::kGroups == 1 ? run.y : group == 0 ? run.z : run.y - run.z, total);
        total = fmaf(sum_of_pair(sums[row][column]) * own.x, run.x, total);
      }
    }
  }
}

// The next step's weights are on their way while this one's are multiplied, wherever the registers hold both.
template <Type kType, unsigned kColumns>
__device__ __forceinline__ void add_steps(Format<kType>, float (&totals)[kLaneRows][kColumns],
                                          const void* matrix, std::size_t first_step, unsigned steps,
                                          const ActivationStep* (&columns)[kColumns],
                                          GemvMemory<kColumns>& memory) {
  using F = Format<kType>;
  constexpr bool kLoadsAhead = kColumns < kWidestBatch || F::kWords <= 4;
  constexpr unsigned kMark = kLoopMark + static_cast<unsigned>(kType);
  const unsigned lane = threadIdx.x % kWarp;
  const std::byte* step = static_cast<const std::byte*>(matrix) + first_step * F::kStepBytes;
  LaneWeights<F> ahead;
  if constexpr (kLoadsAhead) ahead = load_weights<F>(step, lane);
  unsigned left = steps * kMark;
#pragma unroll 1
  do {
    uint4 pairs[kColumns];
    float4 scales[kColumns];
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column) {
      pairs[column] = __ldg(reinterpret_cast<const uint4*>(columns[column]) + lane);
      scales[column] = load_run_scales<F>(&columns[column]->scales[lane / kTileQuads]);
      ++columns[column];
    }
    const LaneWeights<F> weights = kLoadsAhead ? ahead : load_weights<F>(step, lane);
    step += F::kStepBytes;
    left = count_down<kMark>(left);
    if (kLoadsAhead && left != 0) ahead = load_weights<F>(step, lane);
    __syncwarp();
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column)
      memory.staged[threadIdx.x / kWarp][column][lane / kStepRuns][lane % kStepRuns] = pairs[column];
    __syncwarp();
    add_step(totals, weights, scales, memory);
  } while (left != 0);
}

// Leaves the partial sums of the block's rows of one product.
template <unsigned kColumns>
__device__ __forceinline__ void multiply_rows(const Products& products, const Product& product,
                                              GemvMemory<kColumns>& memory) {
  const unsigned warp = threadIdx.x / kWarp;
  const unsigned steps = divide_up(products.width, kStep);
  const unsigned first_step = steps * (warp % kTileWarps) / kTileWarps;
  const unsigned count = steps * (warp % kTileWarps + 1) / kTileWarps - first_step;
  const unsigned first_row = memory.tile.index * kGemvRows + warp / kTileWarps * kTileRows;
  float totals[kLaneRows][kColumns] = {};
  if (count > 0 && first_row < product.rows) {
    const ActivationStep* columns[kColumns];
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column)
      columns[column] =
          static_cast<const ActivationStep*>(products.activations) + (memory.inputs[column] + first_step);
    const std::size_t tile = (skipped_rows(products, product) + first_row) / kTileRows;
    const std::size_t first = tile * steps + first_step;
    with_type(product.type, [&](auto format) {
      add_steps(format, totals, product.weights, first, count, columns, memory);
    });
  }
  __syncthreads();
  const unsigned own_row =
      threadIdx.x / (kTileWarps * kWarp) * kTileRows + threadIdx.x % kTileQuads * kLaneRows;
#pragma unroll
  for (unsigned row = 0; row < kLaneRows; ++row) {
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column)
      memory.parts[column][own_row + row][threadIdx.x / kTileQuads % kGemvParts] = totals[row][column];
  }
  __syncthreads();
}

// By a whole warp.
template <unsigned kColumns>
__device__ __forceinline__ void start_column(const Products& products, unsigned place,
                                             GemvMemory<kColumns>& memory) {
  const unsigned steps = divide_up(products.width, kStep);
  const unsigned first = input_column<kColumns>(products, place) * steps;
  float factor = 1;
  if (products.norm.weight != nullptr) {
    const ActivationStep* column = static_cast<const ActivationStep*>(products.activations) + first;
    float squares = 0;
#pragma unroll 5
    for (unsigned run = threadIdx.x % kWarp; run < steps * kStepRuns; run += kWarp)
      squares += __ldg(&column[run / kStepRuns].scales[run % kStepRuns].w);
    factor = inverse_rms(lane_sum(squares), products.width, products.norm.epsilon);
  }
  if (threadIdx.x % kWarp != 0) return;
  memory.inputs[place] = first;
  memory.factors[place] = factor;
}

// The first warps each start and finish one column.
template <unsigned kColumns>
__global__ void __launch_bounds__(kGemvThreads, kGemvResidentBlocks) gemv_kernel(Products products) {
  if (is_idle<kColumns>(products)) return;
  auto& memory = shared_memory<GemvMemory<kColumns>>();
  const unsigned warp = threadIdx.x / kWarp;
  const unsigned lane = threadIdx.x % kWarp;
  if (threadIdx.x == 0) memory.tile = find_tile(products);
  if (warp < kColumns) start_column(products, warp, memory);
#pragma unroll 1
  for (unsigned pass = 0; pass < (products.is_paired ? 2 : 1); ++pass) {
    const Product& product = products.items[find_tile(products).product + pass];
#pragma unroll 1
    for (unsigned unit = threadIdx.x; unit < product.table_units; unit += kGemvThreads)
      memory.table[unit] = __ldg(product.table + unit);
    __syncthreads();
    multiply_rows(products, product, memory);
    if (warp >= kColumns) continue;
    const float sum = sum_parts<kGemvParts>(memory.parts[warp][lane]) * memory.factors[warp];
    memory.results[warp][lane] = pass == 0 ? sum : silu(memory.results[warp][lane]) * sum;
  }
  if (warp >= kColumns) return;
  const Product& product = products.items[memory.tile.product];
  const unsigned row = memory.tile.index * kGemvRows + lane;
  const unsigned column = output_column<kColumns>(products, warp);
  if (row >= product.rows || column >= products.columns) return;
  hand_over(products.handover, column, row, write_result(product, row, column, memory.results[warp][lane]));
}

}  // namespace

void gemv(Queue& queue, Products products) {
  const unsigned width = products.batch() <= 2 ? products.batch() : kWidestBatch;
  const dim3 blocks = products.cut(kGemvRows, width);
  queue.launch(width == 1   ? gemv_kernel<1>
               : width == 2 ? gemv_kernel<2>
                            : gemv_kernel<kWidestBatch>,
               blocks, kGemvThreads, products);
}

}  // namespace thermite::kernels::THERMITE_GPU
