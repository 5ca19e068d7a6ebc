// Flash decoding. Positions are dealt out in chunks to several blocks, each with a running softmax, whose
// results are then merged. A block serves several query heads from one reading of their cache head. The grid
// does not depend on the position, so that a graph can replay it.

#include "cuda/attention.cuh"
#include "cuda/handover.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

using gpu_sizes::AttentionPlan;

constexpr unsigned kChunk = AttentionPlan::kChunk;  // Positions, and the threads of a block.
constexpr unsigned kChunkWarps = kChunk / kWarp;

template <CacheType kType>
struct StoreArguments {
  Cache<kType> cache;
  const float* keys;
  const float* values;
  const std::int32_t* position;
};

// A warp for each cache head of each column.
template <CacheType kType>
__global__ void __launch_bounds__(kWarp) cache_store_kernel(StoreArguments<kType> arguments) {
  const Cache<kType>& cache = arguments.cache;
  const unsigned unit = threadIdx.x;
  if (unit >= cache.head_units) return;
  const unsigned position = *arguments.position + blockIdx.x;
  const std::size_t source =
      ((std::size_t{blockIdx.x} * gridDim.y + blockIdx.y) * cache.head_units + unit) * unit_values(kType);
  cache.store(cache.key_index(blockIdx.y, position) + unit * kWarp, arguments.keys + source);
  cache.store(cache.value_index(blockIdx.y, position) + unit, arguments.values + source);
}

// What a block works on.
struct Team {
  unsigned cache_head;
  unsigned first_query;
  unsigned heads;
  unsigned length;  // Positions.
};

template <unsigned kHeads>
struct AttendMemory {
  float4 queries[kHeads][kMaxHeadSize / 4];
  alignas(16) float scores[kChunk][kHeads];      // Then their exponentials.
  alignas(16) float totals[kHeads][kChunk * 4];  // [head][slice][dimension]
  Softmax softmaxes[kHeads];
  float corrections[kHeads];  // For what was summed under the last largest score.
  Team team;                  // The loops have no registers to keep it in.
};

template <CacheType kType, unsigned kHeads>
__device__ __forceinline__ void score_position(AttendMemory<kHeads>& memory, const Cache<kType>& cache,
                                               std::size_t key) {
  constexpr unsigned kUnitFours = Cache<kType>::kUnitFours;
  float scores[kHeads] = {};
#pragma unroll 8 / kUnitFours
  for (unsigned unit = 0; unit < cache.head_units; ++unit, key += kWarp) {
    const uint4 bits = __ldg(cache.units + key);
    const float scale = cache.scale(key);
#pragma unroll
    for (unsigned four = 0; four < kUnitFours; ++four) {
      const float4 values = cache.four_of(bits, scale, four);
#pragma unroll
      for (unsigned head = 0; head < kHeads; ++head) {
        scores[head] = add_dot(scores[head], values, memory.queries[head][unit * kUnitFours + four]);
      }
    }
  }
#pragma unroll
  for (unsigned head = 0; head < kHeads; ++head) memory.scores[threadIdx.x][head] = scores[head];
}

// By a whole warp.
template <unsigned kHeads>
__device__ __forceinline__ void advance_softmax(AttendMemory<kHeads>& memory, unsigned head, unsigned count) {
  const unsigned lane = threadIdx.x % kWarp;
  const Softmax before = memory.softmaxes[head];
  __syncwarp();
  float largest = before.largest;
#pragma unroll 1
  for (unsigned at = lane; at < count; at += kWarp) largest = fmaxf(largest, memory.scores[at][head]);
  largest = lane_max(largest);
  float sum = 0;
#pragma unroll 1
  for (unsigned at = lane; at < count; at += kWarp) {
    memory.scores[at][head] = expf(memory.scores[at][head] - largest);
    sum += memory.scores[at][head];
  }
  sum = lane_sum(sum);
  if (lane != 0) return;
  memory.corrections[head] = expf(before.largest - largest);
  memory.softmaxes[head] = {largest, fmaf(before.sum, memory.corrections[head], sum)};
}

// Adds every `gap`-th value from position `first` of the chunk, in the thread's four dimensions.
template <CacheType kType, unsigned kHeads>
__device__ __forceinline__ void add_values(AttendMemory<kHeads>& memory, const Cache<kType>& cache,
                                           std::size_t value, unsigned four, unsigned first, unsigned gap,
                                           unsigned count) {
  float4 sums[kHeads] = {};
  value += first * cache.head_units + four / cache.kUnitFours;
#pragma unroll 4
  for (unsigned at = first; at < count; at += gap, value += gap * cache.head_units) {
    const float4 values = cache.load_four_of(value, four % cache.kUnitFours);
#pragma unroll
    for (unsigned head = 0; head < kHeads; ++head)
      sums[head] = add_scaled(sums[head], values, memory.scores[at][head]);
  }
#pragma unroll
  for (unsigned head = 0; head < kHeads; ++head) {
    float4& total = reinterpret_cast<float4*>(memory.totals[head])[threadIdx.x];
    total = add_scaled(sums[head], total, memory.corrections[head]);
  }
}

template <unsigned kHeads>
__device__ __forceinline__ void write_head(const AttendMemory<kHeads>& memory, const Queries& queries,
                                           unsigned head, std::size_t query) {
  const std::size_t split = query * queries.splits + blockIdx.z;
#pragma unroll 1
  for (unsigned index = threadIdx.x; index < queries.head_size; index += kChunk) {
    float weighted = 0;
#pragma unroll 1
    for (unsigned start = 0; start + queries.head_size <= 4 * kChunk; start += queries.head_size)
      weighted += memory.totals[head][start + index];
    if (queries.splits == 1) {
      queries.write(query, index, weighted, memory.softmaxes[head].sum);
    } else {
      queries.split_values[split * queries.head_size + index] = weighted;
    }
  }
  if (queries.splits > 1 && threadIdx.x == 0) queries.split_softmaxes[split] = memory.softmaxes[head];
}

template <CacheType kType, unsigned kHeads>
__device__ __forceinline__ void start_team(AttendMemory<kHeads>& memory,
                                           const AttendArguments<kType>& arguments, unsigned length) {
  const Queries& queries = arguments.queries;
  const unsigned cache_head = blockIdx.y / arguments.teams;
  const unsigned skipped = blockIdx.y % arguments.teams * kHeads;
  const Team team = {cache_head, blockIdx.x * queries.heads + cache_head * arguments.sharing_heads + skipped,
                     min(kHeads, arguments.sharing_heads - skipped), length};
  if (threadIdx.x == 0) memory.team = team;
  if (threadIdx.x < kHeads) {
    memory.softmaxes[threadIdx.x] = {-INFINITY, 0};
    memory.corrections[threadIdx.x] = 0;
  }
#pragma unroll
  for (unsigned head = 0; head < kHeads; ++head) {
    reinterpret_cast<float4*>(memory.totals[head])[threadIdx.x] = {};
    if (4 * threadIdx.x >= queries.head_size) continue;
    const float* query = queries.values_of(team.first_query + min(head, team.heads - 1));
    memory.queries[head][threadIdx.x] =
        scaled(load_four(query + 4 * threadIdx.x), head < team.heads ? arguments.score_scale : 0);
  }
}

// The grid is columns x teams of heads x splits. For the scores a thread has a position; for the values, four
// dimensions of a slice of the positions. Six resident blocks leave it 80 registers.
template <CacheType kType, unsigned kHeads>
__global__ void __launch_bounds__(kChunk, 6) attend_kernel(AttendArguments<kType> arguments) {
  const Cache<kType>& cache = arguments.cache;
  const Queries& queries = arguments.queries;
  const unsigned length = *queries.position + blockIdx.x + 1;
  if (blockIdx.z * kChunk >= length) return;
  auto& memory = shared_memory<AttendMemory<kHeads>>();
  start_team(memory, arguments, length);
  __syncthreads();

  const Team& team = memory.team;
  const unsigned slice = threadIdx.x / (queries.head_size / 4);
  const unsigned four = threadIdx.x % (queries.head_size / 4);
#pragma unroll 1
  for (unsigned first = blockIdx.z * kChunk; first < team.length; first += queries.splits * kChunk) {
    if (first + threadIdx.x < team.length)
      score_position(memory, cache, cache.key_index(team.cache_head, first + threadIdx.x));
    __syncthreads();
    const unsigned count = min(kChunk, team.length - first);
#pragma unroll 1
    for (unsigned head = threadIdx.x / kWarp; head < team.heads; head += kChunkWarps)
      advance_softmax(memory, head, count);
    __syncthreads();
    if (slice < arguments.slices)
      add_values(memory, cache, cache.value_index(team.cache_head, first), four, slice, arguments.slices,
                 count);
    __syncthreads();
  }
#pragma unroll 1
  for (unsigned head = 0; head < team.heads; ++head)
    write_head(memory, queries, head, team.first_query + head);
}

// A block for each query, and a thread for each dimension.
__global__ void __launch_bounds__(kMaxHeadSize) merge_splits_kernel(Queries queries) {
  const unsigned length = *queries.position + blockIdx.x / queries.heads + 1;
  const unsigned used = min(queries.splits, divide_up(length, kChunk));
  const std::size_t first = std::size_t{blockIdx.x} * queries.splits;
  const Softmax* softmaxes = queries.split_softmaxes + first;
  const float* values = queries.split_values + first * queries.head_size + threadIdx.x;
  float largest = -INFINITY;
#pragma unroll 4
  for (unsigned split = 0; split < used; ++split) largest = fmaxf(largest, softmaxes[split].largest);
  float sum = 0;
  float weighted = 0;
#pragma unroll 4
  for (unsigned split = 0; split < used; ++split) {
    const float share = expf(softmaxes[split].largest - largest);
    sum = fmaf(softmaxes[split].sum, share, sum);
    weighted = fmaf(values[split * queries.head_size], share, weighted);
  }
  const float value = queries.write(blockIdx.x, threadIdx.x, weighted, sum);
  hand_over(queries.handover, blockIdx.x / queries.heads,
            blockIdx.x % queries.heads * queries.head_size + threadIdx.x, value);
}

template <CacheType kType>
void enqueue_attention(Queue& queue, const Attention& operation, const Handover& handover) {
  const Cache<kType> cache(operation.cache, operation.shape);
  const unsigned columns = narrow(operation.columns);
  const unsigned cache_heads = narrow(operation.shape.heads);
  const unsigned head_size = narrow(operation.shape.head_size);
  const AttentionPlan plan(operation, queue.multiprocessors());
  std::byte* scratch = queue.scratch(plan.scratch_bytes);
  const Queries queries = {.in = operation.queries,
                           .out = operation.out,
                           .position = operation.position,
                           .split_values = reinterpret_cast<float*>(scratch + plan.parts * sizeof(Softmax)),
                           .split_softmaxes = reinterpret_cast<Softmax*>(scratch),
                           .heads = narrow(operation.heads),
                           .head_size = head_size,
                           .splits = narrow(plan.splits),
                           .is_gated = operation.is_gated,
                           .handover = handover};
  const AttendArguments<kType> arguments = {cache,
                                            queries,
                                            queries.heads / cache_heads,
                                            4 * kChunk / head_size,
                                            narrow(plan.teams),
                                            1 / std::sqrt(static_cast<float>(head_size)),
                                            columns};

  queue.launch(cache_store_kernel<kType>, dim3(columns, cache_heads), kWarp,
               {cache, operation.keys, operation.values, operation.position});
  if (plan.is_prompt) return attend_prompt(queue, arguments);
  queue.launch(plan.takes_many ? attend_kernel<kType, AttentionPlan::kManyHeads>
                               : attend_kernel<kType, AttentionPlan::kFewHeads>,
               dim3(columns, cache_heads * arguments.teams, queries.splits), kChunk, arguments);
  if (plan.splits > 1)
    queue.launch(merge_splits_kernel, narrow(operation.columns * operation.heads), head_size, queries);
}

}  // namespace

void enqueue(Queue& queue, const Attention& operation, const Link& link) {
  check_head_size(operation.shape.head_size);
  check_heads(operation);
  const bool is_f16 = operation.shape.type == CacheType::f16;
  (is_f16 ? enqueue_attention<CacheType::f16> : enqueue_attention<CacheType::q8>)(queue, operation,
                                                                                  link.next);
}

}  // namespace thermite::kernels::THERMITE_GPU
