// The gated delta rule, in one launch. A block has one value head, and takes the columns a few at a time: it
// convolves its query, key and value, runs the recurrence, and then applies the output's norm and gate.
//
// The state is [value head][value dimension][key dimension], and then the remembered inputs as [value
// head][age] [query, key or value][dimension], oldest first. Heads that share a key each remember it, so no
// block waits for another. A value dimension's row is independent of the others, and stays in registers
// through the columns.

#include "cuda/handover.cuh"
#include "cuda/norm.cuh"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kDeltaColumns = kSmallBatch;
constexpr unsigned kDeltaThreads = 2 * kDeltaColumns * kWarp;  // A warp for each query and key.
constexpr unsigned kRowFours = 4;                              // What a lane holds of a row of the state.

struct DeltaArguments {
  DeltaRule rule;
  float* work;  // Where the matrices go after some columns: the state, or scratch if that must stay.
  unsigned columns;
  unsigned key_heads;
  unsigned head_size;
  unsigned channels;
  unsigned remembered;
  Handover handover;
};

struct DeltaMemory {
  alignas(16) float mixed[kDeltaColumns][3]
                         [kMaxHeadSize];  // Query, key and value. The result replaces the value.
  float2 rates[kDeltaColumns];            // What is kept of the state, and sigmoid(beta).
};

// One of the block's 3 * head_size inputs, which belongs to one thread.
struct Channel {
  __device__ __forceinline__ Channel(const DeltaArguments& given, unsigned item)
      : arguments(given), part(item / given.head_size) {
    const unsigned size = given.head_size;
    const unsigned head = part * given.key_heads + (part == 2 ? blockIdx.x : blockIdx.x % given.key_heads);
    dimension = item - part * size;
    index = head * size + dimension;
    memory = static_cast<float*>(given.rule.state) +
             (gridDim.x * size + blockIdx.x * given.remembered * 3) * size + item;
  }

  __device__ __forceinline__ float& remembered(unsigned time) const {
    return memory[time * 3 * arguments.head_size];
  }

  // Time 0 is the oldest remembered input, and the columns follow those.
  __device__ __forceinline__ float input(unsigned time) const {
    return time < arguments.remembered
               ? remembered(time)
               : arguments.rule.in[std::size_t{time - arguments.remembered} * arguments.channels + index];
  }

  const DeltaArguments& arguments;
  unsigned part;
  unsigned dimension;
  unsigned index;
  float* memory;
};

__device__ __forceinline__ float softplus(float value) { return value > 20 ? value : log1pf(expf(value)); }

__device__ __forceinline__ void convolve(DeltaMemory& memory, const DeltaArguments& arguments, unsigned first,
                                         unsigned count) {
  const DeltaRule& rule = arguments.rule;
  const unsigned taps = arguments.remembered + 1;
#pragma unroll 1
  for (unsigned item = threadIdx.x; item < 3 * arguments.head_size; item += kDeltaThreads) {
    const Channel channel(arguments, item);
#pragma unroll 1
    for (unsigned column = 0; column < count; ++column) {
      float value = 0;
#pragma unroll
      for (unsigned tap = 0; tap < kMaxConvolution; ++tap) {
        if (tap < taps)
          value = fmaf(channel.input(first + column + tap), __ldg(rule.taps + (channel.index * taps + tap)),
                       value);
      }
      memory.mixed[column][channel.part][channel.dimension] = silu(value);
    }
  }
  if (const unsigned column = kDeltaThreads - 1 - threadIdx.x; column < count) {
    const unsigned index = (first + column) * gridDim.x + blockIdx.x;
    memory.rates[column] = {
        expf(softplus(rule.alphas[index] + rule.alpha_bias[blockIdx.x]) * rule.decay[blockIdx.x]),
        sigmoid(rule.betas[index])};
  }
}

// By a whole warp.
__device__ __forceinline__ void make_unit(float* values, unsigned size, float least) {
  float squares = 0;
  for (unsigned index = threadIdx.x % kWarp; index < size; index += kWarp)
    squares = fmaf(values[index], values[index], squares);
  const float factor = __fdividef(1.0F, fmaxf(sqrtf(lane_sum(squares)), least));
  for (unsigned index = threadIdx.x % kWarp; index < size; index += kWarp) values[index] *= factor;
}

// By kLanes neighbours. With no `to`, the row is not kept.
template <unsigned kLanes>
__device__ __forceinline__ void recur(DeltaMemory& memory, unsigned size, unsigned row, unsigned count,
                                      const float* from, float* to) {
  const unsigned start = 4 * (threadIdx.x % kLanes);
  const auto load_part = [&](float4(&part)[kRowFours], const float* whole) {
#pragma unroll
    for (unsigned four = 0; four < kRowFours; ++four) {
      const unsigned index = start + 4 * kLanes * four;
      part[four] = index < size ? *reinterpret_cast<const float4*>(whole + index) : float4{};
    }
  };
  const auto dot = [](const float4(&left)[kRowFours], const float4(&right)[kRowFours]) {
    float sum = 0;
#pragma unroll
    for (unsigned four = 0; four < kRowFours; ++four) sum = add_dot(sum, left[four], right[four]);
    return lane_sum<kLanes>(sum);
  };

  const unsigned offset = (blockIdx.x * size + row) * size;
  float4 state[kRowFours];
  load_part(state, from + offset);
  const float output_scale = rsqrtf(static_cast<float>(size));
#pragma unroll 1
  for (unsigned column = 0; column < count; ++column) {
    float4 keys[kRowFours];
    float4 queries[kRowFours];
    load_part(queries, memory.mixed[column][0]);
    load_part(keys, memory.mixed[column][1]);
    const float value = memory.mixed[column][2][row];
    const float2 rates = memory.rates[column];
    __syncwarp();
    const float change = rates.y * fmaf(-rates.x, dot(state, keys), value);
#pragma unroll
    for (unsigned four = 0; four < kRowFours; ++four) {
      state[four] = add_scaled(scaled(state[four], rates.x), keys[four], change);
    }
    const float result = dot(state, queries) * output_scale;
    if (start == 0) memory.mixed[column][2][row] = result;
  }
#pragma unroll
  for (unsigned four = 0; four < kRowFours; ++four) {
    const unsigned index = start + 4 * kLanes * four;
    if (to != nullptr && index < size) *reinterpret_cast<float4*>(to + offset + index) = state[four];
  }
}

// By a whole warp.
__device__ __forceinline__ void write_output(const float* results, const DeltaArguments& arguments,
                                             unsigned column) {
  const DeltaRule& rule = arguments.rule;
  const unsigned size = arguments.head_size;
  const std::size_t first = (std::size_t{column} * gridDim.x + blockIdx.x) * size;
  const float factor = head_factor(results, size, rule.norm);
#pragma unroll 1
  for (unsigned index = threadIdx.x % kWarp; index < size; index += kWarp) {
    const float value =
        normalised(results[index], factor, rule.norm, index) * silu(__ldg(rule.gates + first + index));
    rule.out[first + index] = value;
    hand_over(arguments.handover, column, blockIdx.x * size + index, value);
  }
}

template <unsigned kLanes>
__global__ void __launch_bounds__(kDeltaThreads, 1) delta_rule_kernel(DeltaArguments arguments) {
  auto& memory = shared_memory<DeltaMemory>();
  const DeltaRule& rule = arguments.rule;
  const unsigned size = arguments.head_size;
  const unsigned warp = threadIdx.x / kWarp;
#pragma unroll 1
  for (unsigned first = 0; first < arguments.columns; first += kDeltaColumns) {
    const unsigned count = min(kDeltaColumns, arguments.columns - first);
    convolve(memory, arguments, first, count);
    __syncthreads();
    if (warp < 2 * count) make_unit(memory.mixed[warp / 2][warp % 2], size, rule.norm.epsilon);
    __syncthreads();
    const float* from = first == 0 ? static_cast<const float*>(rule.state) : arguments.work;
    float* to = rule.advances || first + count < arguments.columns ? arguments.work : nullptr;
    // A head's size is a multiple of 16, so its rows fill whole warps.
#pragma unroll 1
    for (unsigned row = threadIdx.x / kLanes; row < size; row += kDeltaThreads / kLanes)
      recur<kLanes>(memory, size, row, count, from, to);
    __syncthreads();
    if (warp < count) write_output(memory.mixed[warp][2], arguments, first + warp);
    __syncthreads();
  }
  // Each place is read before it is overwritten.
#pragma unroll 1
  for (unsigned item = threadIdx.x; rule.advances && item < 3 * size; item += kDeltaThreads) {
    const Channel channel(arguments, item);
#pragma unroll 1
    for (unsigned time = 0; time < arguments.remembered; ++time)
      channel.remembered(time) = channel.input(time + arguments.columns);
  }
}

}  // namespace

void enqueue(Queue& queue, const DeltaRule& operation, const Link& link) {
  const DeltaShape& shape = operation.shape;
  check_head_size(shape.head_size);
  if (shape.key_heads == 0 || shape.convolution < 2 || shape.convolution > kMaxConvolution) {
    throw Error("the delta rule needs a key head, and 2 to " + std::to_string(kMaxConvolution) + " taps");
  }
  narrow(shape.state_bytes() / sizeof(float));
  void* work = operation.advances ? operation.state : queue.scratch(gpu_sizes::scratch_bytes(operation));
  const bool is_narrow = shape.head_size <= 8 * 4 * kRowFours;
  queue.launch(is_narrow ? delta_rule_kernel<8> : delta_rule_kernel<16>, narrow(shape.value_heads),
               kDeltaThreads,
               {operation, static_cast<float*>(work), narrow(operation.columns), narrow(shape.key_heads),
                narrow(shape.head_size), narrow(shape.channels()), narrow(shape.convolution - 1), link.next});
}

}  // namespace thermite::kernels::THERMITE_GPU
