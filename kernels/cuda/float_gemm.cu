// GEMM on F16, BF16 and F32, in float.

#include "cuda/tiles.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kFloatGemmThreads = kGemmSide * kGemmSide;
constexpr unsigned kStageFours = kFloatGemmThreads / kGemmTile;

struct FloatStage {
  // The padding spreads the stores of neighbouring threads over the banks.
  float4 rows[kStageFours][kGemmTile + 2];
  float4 columns[kStageFours][kGemmTile + 2];
};

template <Type kType>
__device__ __forceinline__ float4 load_four_weights(const void* weights, std::size_t index) {
  if constexpr (kType != Type::f32) {
    const uint2 halves = __ldg(static_cast<const uint2*>(weights) + index);
    return four_floats<kType>(halves.x, halves.y);
  } else {
    return __ldg(static_cast<const float4*>(weights) + index);
  }
}

// Beyond the edges, the last row and the last column are read again, and their results dropped.
template <Type kType>
__global__ void __launch_bounds__(kFloatGemmThreads, 2) float_gemm_kernel(Products products) {
  if (is_spare(products)) return;
  const Tile tile = find_tile(products);
  const Product& product = products.items[tile.product];
  auto& stage = shared_memory<FloatStage>();
  const unsigned fours = round_up(products.width, kFloatPadding) / 4;
  const unsigned place = threadIdx.x / kStageFours;
  const unsigned own_four = threadIdx.x % kStageFours;
  const std::size_t row = min(tile.index * kGemmTile + place, product.rows - 1);
  const std::size_t column = min(column_tile() * kGemmTile + place, products.columns - 1);
  const float4* inputs = static_cast<const float4*>(products.activations) + column * fours;

  // The next stage is on its way while this one is multiplied.
  float4 weights = {};
  float4 values = {};
  const auto fetch = [&](unsigned index) {
    weights = index < fours ? load_four_weights<kType>(product.weights, row * fours + index) : float4{};
    values = index < fours ? __ldg(inputs + index) : float4{};
  };
  fetch(own_four);
  float totals[kGemmEach][kGemmEach] = {};
#pragma unroll 1
  for (unsigned first = 0; first < fours; first += kStageFours) {
    stage.rows[own_four][place] = weights;
    stage.columns[own_four][place] = values;
    __syncthreads();
    fetch(first + kStageFours + own_four);
#pragma unroll
    for (unsigned four = 0; four < kStageFours; ++four) {
#pragma unroll
      for (unsigned i = 0; i < kGemmEach; ++i) {
#pragma unroll
        for (unsigned j = 0; j < kGemmEach; ++j) {
          totals[i][j] = add_dot(totals[i][j], stage.rows[four][threadIdx.x % kGemmSide + i * kGemmSide],
                                 stage.columns[four][threadIdx.x / kGemmSide + j * kGemmSide]);
        }
      }
    }
    __syncthreads();
  }
  write_square(products, tile, totals);
}

}  // namespace

void float_gemm(Queue& queue, Products products) {
  const dim3 blocks = products.cut(kGemmTile, kGemmTile);
  const Type type = products.items[0].type;
  queue.launch(type == Type::f16    ? float_gemm_kernel<Type::f16>
               : type == Type::bf16 ? float_gemm_kernel<Type::bf16>
                                    : float_gemm_kernel<Type::f32>,
               blocks, kFloatGemmThreads, products);
}

}  // namespace thermite::kernels::THERMITE_GPU
