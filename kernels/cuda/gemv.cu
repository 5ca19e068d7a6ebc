// Quantised GEMV. A block has a tile of 16 rows, and its warps take the tile's steps in turn, so that even a
// matrix of few rows fills the GPU.

#include "cuda/decode.cuh"
#include "cuda/tiles.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kGemvWarps = 4;
constexpr unsigned kGemvThreads = kGemvWarps * kWarp;
constexpr unsigned kGemvParts = kGemvWarps * kStepGroups;  // Partial sums of a row.
constexpr unsigned kUnitBytes = sizeof(uint4);             // What a lane loads at a time.
constexpr unsigned kGemvResidentBlocks = 6;                // Leaves a thread 80 registers.

// The widest codes that the registers hold beside four columns. From Volta on, a thread has two fewer to use.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
constexpr unsigned kBitsInFlight = 5;
#else
constexpr unsigned kBitsInFlight = 6;
#endif

template <Type kType>
struct LaneCodes {
  unsigned rows[kLaneRows][Format<kType>::kBits];
};

// Codes are read once, so they are streamed and leave the caches to the activations.
template <Type kType>
__device__ __forceinline__ LaneCodes<kType> load_codes(const uint4* own_units) {
  LaneCodes<kType> codes;
#pragma unroll
  for (unsigned word = 0; word < Format<kType>::kBits; ++word) {
    const uint4 rows = __ldcs(own_units + word * kWarp);
#pragma unroll
    for (unsigned row = 0; row < kLaneRows; ++row) codes.rows[row][word] = word_of(rows, row);
  }
  return codes;
}

template <typename Value>
constexpr unsigned kUnitsOf = sizeof(Value) / kUnitBytes;

// A structure on its way to shared memory, spread over a warp.
template <typename Value>
struct InFlight {
  static constexpr unsigned kUnits = kUnitsOf<Value>;

  __device__ __forceinline__ InFlight(const uint4* own_units, unsigned lane) {
#pragma unroll
    for (unsigned first = 0; first < kUnits; first += kWarp) {
      if (first + lane < kUnits) units[first / kWarp] = __ldg(own_units + first);
    }
  }

  __device__ __forceinline__ void land(Value& value, unsigned lane) const {
#pragma unroll
    for (unsigned first = 0; first < kUnits; first += kWarp) {
      if (first + lane < kUnits) reinterpret_cast<uint4*>(&value)[first + lane] = units[first / kWarp];
    }
  }

  uint4 units[divide_up(kUnits, kWarp)] = {};
};

// All of a step but its codes. Registers have no room for it, and a compiler that is short of them puts loads
// off until their use, so that a warp would wait for memory several times a step.
template <Type kType, unsigned kColumns>
struct StagedStep {
  ActivationStep columns[kColumns];
  StepScales<kType> scales;
};

using TileParts = float[kTileRows][kGemvParts + kPartPadding];

template <Type kType, unsigned kColumns>
struct GemvMemory {
  union {
    StagedStep<kType, kColumns> staged[kGemvWarps];
    TileParts parts[kColumns];
  };
  Tile tile;  // The loop has no registers to keep it in.
};

template <Type kType, unsigned kColumns>
__device__ __forceinline__ void add_step(float (&totals)[kLaneRows][kColumns], const LaneCodes<kType>& codes,
                                         const StagedStep<kType, kColumns>& staged, unsigned lane) {
  const unsigned group = lane / kTileQuads;
  __half2 sums[kLaneRows][kColumns] = {};
#pragma unroll
  for (unsigned quarter = 0; quarter < kQuarters; ++quarter) {
    uint4 inputs[kColumns];
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column)
      inputs[column] = staged.columns[column].pairs[quarter][group];
#pragma unroll
    for (unsigned pair = 0; pair < 4; ++pair) {
#pragma unroll
      for (unsigned row = 0; row < kLaneRows; ++row) {
        const __half2 weights = code_pair(codes.rows[row], 4 * quarter + pair);
#pragma unroll
        for (unsigned column = 0; column < kColumns; ++column) {
          sums[row][column] = __hfma2(weights, as_half2(word_of(inputs[column], pair)), sums[row][column]);
        }
      }
    }
  }

  const PackedScales packed = read_scales<true>(staged.scales, lane);
#pragma unroll
  for (unsigned row = 0; row < kLaneRows; ++row) {
    const float2 scales = group_scales<kType>(packed, row);
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column) {
      totals[row][column] = add_group<kType>(totals[row][column], sums[row][column], scales,
                                             staged.columns[column].scale_and_sum[group]);
    }
  }
}

template <unsigned kColumns>
__device__ __forceinline__ void write_tile(const Products& products, Tile tile,
                                           const TileParts (&all_parts)[kColumns]) {
  const Product& product = products.items[tile.product];
  const unsigned row = tile.index * kTileRows + threadIdx.x % kTileRows;
  const unsigned column = column_tile() * kColumns + threadIdx.x / kTileRows;
  if (threadIdx.x >= kColumns * kTileRows || row >= product.rows || column >= products.columns) return;
  const float* parts = all_parts[column % kColumns][row % kTileRows];
  const float first = sum_parts<kGemvParts / 2>(parts);
  const float second = sum_parts<kGemvParts / 2>(parts + kGemvParts / 2);
  write_result(product, row, column, products.is_paired ? silu(first) * second : first + second);
}

// Of a pair of products, each has half of the warps. A batch's unused columns hold anything, and are dropped.
template <Type kType, unsigned kColumns>
__global__ void __launch_bounds__(kGemvThreads, kGemvResidentBlocks) gemv_kernel(Products products) {
  if (is_spare(products)) return;
  auto& memory = shared_memory<GemvMemory<kType, kColumns>>();
  const unsigned warp = threadIdx.x / kWarp % kGemvWarps;  // Known to be small, it multiplies in 16 bits.
  const unsigned lane = threadIdx.x % kWarp;
  const unsigned steps = divide_up(products.width, kStep);
  const unsigned shares = products.is_paired ? 2 : 1;
  const unsigned first_share = warp * shares % kGemvWarps;
  const unsigned first_step = steps * first_share / kGemvWarps;
  const Tile tile = find_tile(products);
  if (threadIdx.x == 0) memory.tile = tile;
  const void* matrix = products.items[tile.product + warp * shares / kGemvWarps].weights;
  constexpr unsigned kWeightUnits = kUnitsOf<WeightStep<kType>>;
  constexpr unsigned kActivationUnits = kUnitsOf<ActivationStep[kColumns]>;
  const uint4* weights = static_cast<const uint4*>(matrix) +
                         std::size_t{tile.index} * (steps * kWeightUnits) +
                         (first_step * kWeightUnits + lane);
  const uint4* activations = static_cast<const uint4*>(products.activations) +
                             ((column_tile() * steps + first_step) * kActivationUnits + lane);
  constexpr bool kLoadsCodesFirst = kColumns < kWidestBatch || Format<kType>::kBits <= kBitsInFlight;

  float totals[kLaneRows][kColumns] = {};
#pragma unroll 1
  for (unsigned left = steps * (first_share + shares) / kGemvWarps - first_step; left > 0; --left) {
    LaneCodes<kType> codes;
    if constexpr (kLoadsCodesFirst) codes = load_codes<kType>(weights);
    const InFlight<StepScales<kType>> scales(weights + Format<kType>::kBits * kWarp, lane);
    const InFlight<ActivationStep[kColumns]> columns(activations, lane);
    __syncwarp();
    scales.land(memory.staged[warp].scales, lane);
    columns.land(memory.staged[warp].columns, lane);
    __syncwarp();
    if constexpr (!kLoadsCodesFirst) codes = load_codes<kType>(weights);
    add_step(totals, codes, memory.staged[warp], lane);
    weights += kWeightUnits;
    activations += kActivationUnits;
  }

  __syncthreads();
#pragma unroll
  for (unsigned row = 0; row < kLaneRows; ++row) {
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column) {
      memory.parts[column][lane % kTileQuads * kLaneRows + row][threadIdx.x / kTileQuads] =
          totals[row][column];
    }
  }
  __syncthreads();
  write_tile<kColumns>(products, memory.tile, memory.parts);
}

}  // namespace

void gemv(Queue& queue, Products products) {
  const unsigned width = batch_width(products.columns);
  const dim3 blocks = products.cut(kTileRows, width);
  visit_quantised(products.type, [&]<Type kType>() {
    const auto kernel = width == 1   ? gemv_kernel<kType, 1>
                        : width == 2 ? gemv_kernel<kType, 2>
                                     : gemv_kernel<kType, kWidestBatch>;
    queue.launch(kernel, blocks, kGemvThreads, products);
  });
}

}  // namespace thermite::kernels::THERMITE_GPU
