// GEMV on F16, BF16 and F32, in float: at 16 bits a weight, memory is the limit anyway. A whole block shares
// four rows, since such matrices often have few.

#include "cuda/norm.cuh"
#include "cuda/tiles.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kFloatGemvThreads = 128;

template <unsigned kColumns>
struct FloatGemvMemory {
  // After the rows come the squares of the input, for its norm.
  alignas(16) float parts[kColumns][kLaneRows + 1][kFloatGemvThreads + kPartPadding];
};

// Four of the weights in 16 bytes.
template <Type kType>
__device__ __forceinline__ float4 four_weights(uint4 bits, unsigned index) {
  if constexpr (kType != Type::f32) {
    return four_floats<kType>(word_of(bits, 2 * index), word_of(bits, 2 * index + 1));
  } else {
    return {__uint_as_float(bits.x), __uint_as_float(bits.y), __uint_as_float(bits.z),
            __uint_as_float(bits.w)};
  }
}

template <Type kType, unsigned kColumns>
__global__ void __launch_bounds__(kFloatGemvThreads, 5) float_gemv_kernel(Products products) {
  if (is_idle<kColumns>(products)) return;
  const Tile tile = find_tile(products);
  const Product& product = products.items[tile.product];
  constexpr unsigned kFours = kType == Type::f32 ? 1 : 2;
  const unsigned pitch = round_up(products.width, kFloatPadding);
  const unsigned pieces = pitch / (4 * kFours);
  const uint4* weights = static_cast<const uint4*>(product.weights) +
                         std::size_t{skipped_rows(products, product) + tile.index * kLaneRows} * pieces;
  const float* columns[kColumns];
#pragma unroll
  for (unsigned column = 0; column < kColumns; ++column)
    columns[column] = static_cast<const float*>(products.activations) +
                      std::size_t{input_column<kColumns>(products, column)} * pitch;

  float totals[kColumns][kLaneRows + 1] = {};
#pragma unroll 1
  for (unsigned piece = threadIdx.x; piece < pieces; piece += kFloatGemvThreads) {
    uint4 rows[kLaneRows];
#pragma unroll
    for (unsigned row = 0; row < kLaneRows; ++row) rows[row] = __ldcs(weights + (row * pieces + piece));
#pragma unroll
    for (unsigned four = 0; four < kFours; ++four) {
      const unsigned index = 4 * (piece * kFours + four);
      const float4 norm =
          products.norm.weight == nullptr ? float4{1, 1, 1, 1} : load_four(products.norm.weight + index);
#pragma unroll
      for (unsigned column = 0; column < kColumns; ++column) {
        const float4 plain = load_four(columns[column] + index);
        const float4 inputs = {plain.x * norm.x, plain.y * norm.y, plain.z * norm.z, plain.w * norm.w};
        totals[column][kLaneRows] = add_dot(totals[column][kLaneRows], plain, plain);
#pragma unroll
        for (unsigned row = 0; row < kLaneRows; ++row) {
          totals[column][row] = add_dot(totals[column][row], four_weights<kType>(rows[row], four), inputs);
        }
      }
    }
  }

  auto& parts = shared_memory<FloatGemvMemory<kColumns>>().parts;
#pragma unroll
  for (unsigned column = 0; column < kColumns; ++column) {
#pragma unroll
    for (unsigned row = 0; row <= kLaneRows; ++row) parts[column][row][threadIdx.x] = totals[column][row];
  }
  __syncthreads();
  if (threadIdx.x >= kColumns * kLaneRows) return;
  const unsigned place = threadIdx.x / kLaneRows;
  const unsigned row = tile.index * kLaneRows + threadIdx.x % kLaneRows;
  const unsigned column = output_column<kColumns>(products, place);
  if (row >= product.rows || column >= products.columns) return;
  float value = sum_parts<kFloatGemvThreads>(parts[place][row % kLaneRows]);
  if (products.norm.weight != nullptr)
    value *= inverse_rms(sum_parts<kFloatGemvThreads>(parts[place][kLaneRows]), products.width,
                         products.norm.epsilon);
  write_result(product, row, column, value);
}

template <unsigned kColumns>
void launch_float_gemv(Queue& queue, Products products) {
  const dim3 blocks = products.cut(kLaneRows, kColumns);
  const Type type = products.items[0].type;
  queue.launch(type == Type::f16    ? float_gemv_kernel<Type::f16, kColumns>
               : type == Type::bf16 ? float_gemv_kernel<Type::bf16, kColumns>
                                    : float_gemv_kernel<Type::f32, kColumns>,
               blocks, kFloatGemvThreads, products);
}

}  // namespace

void float_gemv(Queue& queue, Products products) {
  (products.batch() == 1 ? launch_float_gemv<1> : launch_float_gemv<kWidestBatch>)(queue, products);
}

}  // namespace thermite::kernels::THERMITE_GPU
