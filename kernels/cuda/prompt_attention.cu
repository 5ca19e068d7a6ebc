// Attention for a prompt, as two matrix products in float. A block has 64 queries that share a cache head,
// and goes through the positions 64 at a time with a running softmax, so the cache is read once for all of
// them. A thread has 4 queries: first their scores at 4 positions, and then 4 dimensions in each 64 of their
// results.

#include "cuda/attention.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kPromptSide = 16;
constexpr unsigned kPromptEach = 4;
constexpr unsigned kPromptTile = kPromptSide * kPromptEach;
constexpr unsigned kPromptThreads = kPromptSide * kPromptSide;
constexpr unsigned kStagedFours = kHeadSizeStep / 4;
constexpr unsigned kValueSlices = kMaxHeadSize / kPromptTile;

struct StagedHeads {
  // The padding spreads the stores of neighbouring threads over the banks.
  float4 queries[kStagedFours][kPromptTile + 2];
  float4 keys[kStagedFours][kPromptTile + 2];
};

// 32 KiB, so that two blocks fit a P100's multiprocessor.
struct PromptMemory {
  alignas(16) float weights[kPromptTile][kPromptTile];  // [query][position]
  union {
    StagedHeads heads;
    float4 values[kPromptTile][kPromptSide];
  };
};

// The block's queries. Beyond the last, that one is read again, and its results dropped.
template <CacheType kType>
struct PromptRows {
  __device__ __forceinline__ unsigned count() const { return arguments.columns * arguments.sharing_heads; }
  __device__ __forceinline__ unsigned row(unsigned place) const {
    return min(blockIdx.x * kPromptTile + place, count() - 1);
  }
  __device__ __forceinline__ unsigned column(unsigned place) const {
    return row(place) / arguments.sharing_heads;
  }
  __device__ __forceinline__ unsigned query(unsigned place) const {
    return column(place) * arguments.queries.heads + blockIdx.y * arguments.sharing_heads +
           row(place) % arguments.sharing_heads;
  }

  const AttendArguments<kType>& arguments;
};

template <CacheType kType>
__device__ __forceinline__ void score_tile(float (&scores)[kPromptEach][kPromptEach], StagedHeads& staged,
                                           const AttendArguments<kType>& arguments, const float* query,
                                           unsigned first, unsigned length) {
  const Cache<kType>& cache = arguments.cache;
  const unsigned place = threadIdx.x / kStagedFours;
  const std::size_t key = cache.key_index(blockIdx.y, min(first + place, length - 1));
#pragma unroll 1
  for (unsigned four = threadIdx.x % kStagedFours; four < arguments.queries.head_size / 4;
       four += kStagedFours) {
    const float4 queries = scaled(load_four(query + 4 * four), arguments.score_scale);
    const float4 keys = cache.load_four_of(key + four / cache.kUnitFours * kWarp, four % cache.kUnitFours);
    __syncthreads();
    staged.queries[four % kStagedFours][place] = queries;
    staged.keys[four % kStagedFours][place] = keys;
    __syncthreads();
#pragma unroll 1
    for (unsigned part = 0; part < kStagedFours; ++part) {
#pragma unroll
      for (unsigned i = 0; i < kPromptEach; ++i) {
#pragma unroll
        for (unsigned j = 0; j < kPromptEach; ++j) {
          scores[i][j] =
              add_dot(scores[i][j], staged.queries[part][threadIdx.x / kPromptSide + i * kPromptSide],
                      staged.keys[part][threadIdx.x % kPromptSide + j * kPromptSide]);
        }
      }
    }
  }
}

// Adds the tile's values in 64 of the dimensions.
template <CacheType kType>
__device__ __forceinline__ void add_slice(float4 (&totals)[kPromptEach], PromptMemory& memory,
                                          const AttendArguments<kType>& arguments, unsigned slice,
                                          unsigned first, unsigned length) {
  const Cache<kType>& cache = arguments.cache;
  const unsigned own = threadIdx.x % kPromptSide;
  const unsigned four = slice * kPromptSide + own;
  __syncthreads();
#pragma unroll 1
  for (unsigned at = threadIdx.x / kPromptSide; at < kPromptTile; at += kPromptSide) {
    const bool is_there = first + at < length && 4 * four < arguments.queries.head_size;
    memory.values[at][own] =
        is_there ? cache.load_four_of(cache.value_index(blockIdx.y, first + at) + four / cache.kUnitFours,
                                      four % cache.kUnitFours)
                 : float4{};
  }
  __syncthreads();
#pragma unroll 1
  for (unsigned at = 0; at < kPromptTile; at += 4) {
#pragma unroll
    for (unsigned i = 0; i < kPromptEach; ++i) {
      const float4 weights =
          *reinterpret_cast<const float4*>(&memory.weights[threadIdx.x / kPromptSide + i * kPromptSide][at]);
      totals[i] = add_scaled(add_scaled(totals[i], memory.values[at][own], weights.x),
                             memory.values[at + 1][own], weights.y);
      totals[i] = add_scaled(add_scaled(totals[i], memory.values[at + 2][own], weights.z),
                             memory.values[at + 3][own], weights.w);
    }
  }
}

// The grid is tiles of queries x cache heads.
template <CacheType kType>
__global__ void __launch_bounds__(kPromptThreads, 2) attend_prompt_kernel(AttendArguments<kType> arguments) {
  auto& memory = shared_memory<PromptMemory>();
  const Queries& queries = arguments.queries;
  const PromptRows<kType> rows = {arguments};
  const auto place_of = [](unsigned i) { return threadIdx.x / kPromptSide + i * kPromptSide; };
  const unsigned start = *queries.position;
  const unsigned length = start + arguments.columns;
  const unsigned staged_query = rows.query(threadIdx.x / kStagedFours);

  float4 totals[kValueSlices][kPromptEach] = {};
  Softmax softmaxes[kPromptEach];  // The sums are of the thread's own positions.
#pragma unroll
  for (Softmax& softmax : softmaxes) softmax = {-INFINITY, 0};
#pragma unroll 1
  for (unsigned first = 0;
       first <= start || (first - start) * arguments.sharing_heads <= rows.row(kPromptTile - 1);
       first += kPromptTile) {
    float scores[kPromptEach][kPromptEach] = {};
    score_tile(scores, memory.heads, arguments, queries.values_of(staged_query), first, length);
    // By how many rows the column of the thread's first position comes after its first query. Earlier tiles
    // count as the one just before the first column, so that this cannot overflow.
    const unsigned position = max(first + kPromptTile, start) - start + threadIdx.x % kPromptSide;
    const int lead = static_cast<int>((position - kPromptTile) * arguments.sharing_heads -
                                      (blockIdx.x * kPromptTile + place_of(0)));
#pragma unroll
    for (unsigned i = 0; i < kPromptEach; ++i) {
      float largest = softmaxes[i].largest;
#pragma unroll
      for (unsigned j = 0; j < kPromptEach; ++j) {
        const int gap = static_cast<int>(j * kPromptSide * arguments.sharing_heads - i * kPromptSide);
        if (lead + gap > 0) scores[i][j] = -INFINITY;
        largest = fmaxf(largest, scores[i][j]);
      }
      largest = lane_max<kPromptSide>(largest);
      const float correction = expf(softmaxes[i].largest - largest);
      softmaxes[i] = {largest, softmaxes[i].sum * correction};
#pragma unroll
      for (unsigned j = 0; j < kPromptEach; ++j) {
        const float weight = expf(scores[i][j] - largest);
        memory.weights[place_of(i)][threadIdx.x % kPromptSide + j * kPromptSide] = weight;
        softmaxes[i].sum += weight;
      }
#pragma unroll
      for (auto& slice : totals) slice[i] = scaled(slice[i], correction);
    }
#pragma unroll
    for (unsigned slice = 0; slice < kValueSlices; ++slice) {
      if (slice * kPromptTile < queries.head_size)
        add_slice(totals[slice], memory, arguments, slice, first, length);
    }
  }

  // Through shared memory, so that one small loop writes all results.
#pragma unroll
  for (unsigned i = 0; i < kPromptEach; ++i) {
    const float sum = lane_sum<kPromptSide>(softmaxes[i].sum);
    __syncthreads();
    const unsigned team = threadIdx.x / kPromptSide * kValueSlices;
#pragma unroll
    for (unsigned slice = 0; slice < kValueSlices; ++slice)
      memory.values[team + slice][threadIdx.x % kPromptSide] = totals[slice][i];
    __syncthreads();
    if (blockIdx.x * kPromptTile + place_of(i) >= rows.count()) continue;
    const unsigned query = rows.query(place_of(i));
#pragma unroll 1
    for (unsigned index = threadIdx.x % kPromptSide; index < queries.head_size; index += kPromptSide)
      queries.write(query, index, reinterpret_cast<const float*>(memory.values[team])[index], sum);
  }
}

}  // namespace

template <CacheType kType>
void attend_prompt(Queue& queue, const AttendArguments<kType>& arguments) {
  const dim3 blocks(divide_up(arguments.columns * arguments.sharing_heads, kPromptTile),
                    arguments.queries.heads / arguments.sharing_heads);
  queue.launch(attend_prompt_kernel<kType>, blocks, kPromptThreads, arguments);
}

}  // namespace thermite::kernels::THERMITE_GPU
