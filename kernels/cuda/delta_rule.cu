// The gated delta rule, in three launches: the convolution, the recurrence, and the output's norm and gate.
//
// The state is [value head][value dimension][key dimension], then the remembered inputs as [age][channel],
// oldest first. A value dimension's row is independent of the others, so a head spreads over many blocks, and
// stays in registers through all columns.

#include "cuda/norm.cuh"
#include "cuda/operations.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kRecurrenceThreads = 128;
constexpr unsigned kRowFours = 4;  // What a lane holds of a row of the state.

struct DeltaArguments {
  DeltaRule rule;
  float* mixed;   // q, k and v, shaped as the input.
  float2* rates;  // For each column and value head: what is kept of the state, and sigmoid(beta).
  float* memory;  // The remembered inputs.
  unsigned key_heads;
  unsigned value_heads;
  unsigned head_size;
  unsigned channels;
  unsigned remembered;

  // Time 0 is the oldest remembered input, and the columns follow those.
  __device__ __forceinline__ float input(unsigned time, unsigned channel) const {
    return time < remembered ? memory[time * channels + channel]
                             : rule.in[std::size_t{time - remembered} * channels + channel];
  }
};

__device__ __forceinline__ float softplus(float value) { return value > 20 ? value : log1pf(expf(value)); }

// A block for each query, key and value head of each column, with whole warps to cover it.
__global__ void __launch_bounds__(kMaxHeadSize) delta_convolve_kernel(DeltaArguments arguments) {
  const DeltaRule& rule = arguments.rule;
  const unsigned column = blockIdx.x;
  const unsigned channel = blockIdx.y * arguments.head_size + threadIdx.x;
  const bool is_inside = threadIdx.x < arguments.head_size;
  const unsigned taps = arguments.remembered + 1;
  float value = 0;
#pragma unroll
  for (unsigned tap = 0; tap < kMaxConvolution; ++tap) {
    if (is_inside && tap < taps) {
      value = fmaf(arguments.input(column + tap, channel), rule.taps[channel * taps + tap], value);
    }
  }
  value = silu(value);

  if (blockIdx.y < 2 * arguments.key_heads) {
    auto& warp_sums = shared_memory<float[kMaxHeadSize / kWarp]>();
    float squares = lane_sum(value * value);
    if (threadIdx.x % kWarp == 0) warp_sums[threadIdx.x / kWarp] = squares;
    __syncthreads();
    squares = 0;
#pragma unroll 1
    for (unsigned warp = 0; warp < blockDim.x / kWarp; ++warp) squares += warp_sums[warp];
    value /= fmaxf(sqrtf(squares), rule.norm.epsilon);
  } else if (threadIdx.x == 0) {
    const unsigned head = blockIdx.y - 2 * arguments.key_heads;
    const unsigned index = column * arguments.value_heads + head;
    arguments.rates[index] = {expf(softplus(rule.alphas[index] + rule.alpha_bias[head]) * rule.decay[head]),
                              sigmoid(rule.betas[index])};
  }
  if (is_inside) arguments.mixed[std::size_t{column} * arguments.channels + channel] = value;
}

// A channel belongs to one thread, which reads each place before it overwrites it.
__device__ __forceinline__ void remember_inputs(const DeltaArguments& arguments) {
  const auto columns = static_cast<unsigned>(arguments.rule.columns);
#pragma unroll 1
  for (unsigned channel = blockIdx.x * kRecurrenceThreads + threadIdx.x; channel < arguments.channels;
       channel += gridDim.x * kRecurrenceThreads) {
#pragma unroll 1
    for (unsigned time = 0; time < arguments.remembered; ++time) {
      arguments.memory[time * arguments.channels + channel] = arguments.input(time + columns, channel);
    }
  }
}

template <unsigned kLanes>
__global__ void __launch_bounds__(kRecurrenceThreads, 6) delta_recurrence_kernel(DeltaArguments arguments) {
  const unsigned size = arguments.head_size;
  const unsigned row = (blockIdx.x * kRecurrenceThreads + threadIdx.x) / kLanes;
  const unsigned head = row / size;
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

  float* stored = static_cast<float*>(arguments.rule.state) + std::size_t{row} * size;
  float4 state[kRowFours];
  load_part(state, stored);
  const float output_scale = rsqrtf(static_cast<float>(size));
#pragma unroll 1
  for (unsigned column = 0; column < arguments.rule.columns; ++column) {
    const float* mixed = arguments.mixed + std::size_t{column} * arguments.channels;
    const float* query = mixed + head % arguments.key_heads * size;
    float4 keys[kRowFours];
    float4 queries[kRowFours];
    load_part(keys, query + arguments.key_heads * size);
    load_part(queries, query);
    const float value = mixed[2 * arguments.key_heads * size + row];
    const float2 rates = arguments.rates[column * arguments.value_heads + head];

    const float change = rates.y * fmaf(-rates.x, dot(state, keys), value);
#pragma unroll
    for (unsigned four = 0; four < kRowFours; ++four) {
      state[four] = add_scaled(scaled(state[four], rates.x), keys[four], change);
    }
    const float result = dot(state, queries) * output_scale;
    if (start == 0) arguments.rule.out[std::size_t{column} * arguments.value_heads * size + row] = result;
  }

  if (!arguments.rule.advances) return;
#pragma unroll
  for (unsigned four = 0; four < kRowFours; ++four) {
    const unsigned index = start + 4 * kLanes * four;
    if (index < size) *reinterpret_cast<float4*>(stored + index) = state[four];
  }
  remember_inputs(arguments);
}

// A warp for each value head of each column.
__global__ void __launch_bounds__(kWarp) delta_gate_kernel(DeltaArguments arguments) {
  const DeltaRule& rule = arguments.rule;
  const std::size_t first = std::size_t{blockIdx.x} * arguments.head_size;
  const float factor = head_factor(rule.out + first, arguments.head_size, rule.norm);
#pragma unroll 4
  for (unsigned index = threadIdx.x; index < arguments.head_size; index += kWarp) {
    float& out = rule.out[first + index];
    out = normalised(out, factor, rule.norm, index) * silu(__ldg(rule.gates + first + index));
  }
}

}  // namespace

void enqueue(Queue& queue, const DeltaRule& operation) {
  const DeltaShape& shape = operation.shape;
  check_head_size(shape.head_size);
  if (shape.key_heads == 0 || shape.convolution < 2 || shape.convolution > kMaxConvolution) {
    throw Error("the delta rule needs a key head, and 2 to " + std::to_string(kMaxConvolution) + " taps");
  }
  const std::size_t mixed_bytes = operation.columns * shape.channels() * sizeof(float);
  const unsigned outputs = narrow(operation.columns * shape.value_heads);
  std::byte* scratch = queue.scratch(mixed_bytes + outputs * sizeof(float2));
  const std::size_t rows = shape.value_heads * shape.head_size;
  const DeltaArguments arguments = {.rule = operation,
                                    .mixed = reinterpret_cast<float*>(scratch),
                                    .rates = reinterpret_cast<float2*>(scratch + mixed_bytes),
                                    .memory = static_cast<float*>(operation.state) + rows * shape.head_size,
                                    .key_heads = narrow(shape.key_heads),
                                    .value_heads = narrow(shape.value_heads),
                                    .head_size = narrow(shape.head_size),
                                    .channels = narrow(shape.channels()),
                                    .remembered = narrow(shape.convolution - 1)};

  queue.launch(delta_convolve_kernel,
               dim3(narrow(operation.columns), arguments.channels / arguments.head_size),
               round_up(arguments.head_size, kWarp), arguments);
  // A head's size is a multiple of 16, so its rows fill whole blocks.
  const bool is_narrow = shape.head_size <= 8 * 4 * kRowFours;
  queue.launch(is_narrow ? delta_recurrence_kernel<8> : delta_recurrence_kernel<16>,
               narrow(rows * (is_narrow ? 8 : 16) / kRecurrenceThreads), kRecurrenceThreads, arguments);
  queue.launch(delta_gate_kernel, outputs, kWarp, arguments);
}

}  // namespace thermite::kernels::THERMITE_GPU
