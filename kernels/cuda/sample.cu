// Sampling, by one block for each column. The cuts of top-k and top-p are found digit by digit, without
// sorting and without atomics, so that a draw is the same every time.

#include "cuda/operations.hpp"
#include "cuda/simt.cuh"
#include "format/noise.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kDigitBits = 4;
constexpr unsigned kDigits = 1U << kDigitBits;
constexpr unsigned kSampleThreads = kDigits * kWarp;
constexpr unsigned kLogitsAhead = 8;

struct SampleMemory {
  float thread_weights[kDigits][kSampleThreads];
  float digit_weights[kDigits];
  std::uint64_t warp_bests[kSampleThreads / kWarp];
};

struct Logits {
  const float* values;
  unsigned count;
  SampleMemory& memory;

  template <typename Visit>
  __device__ __forceinline__ void for_own_tokens(Visit visit) const {
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < count; first += kLogitsAhead * kSampleThreads) {
      float ahead[kLogitsAhead];
#pragma unroll
      for (unsigned index = 0; index < kLogitsAhead; ++index) {
        ahead[index] = __ldg(values + min(first + index * kSampleThreads, count - 1));
      }
#pragma unroll
      for (unsigned index = 0; index < kLogitsAhead; ++index) {
        if (first + index * kSampleThreads < count) visit(first + index * kSampleThreads, ahead[index]);
      }
    }
  }

  // The lowest token of the highest rank(token, logit). Every thread gets it.
  template <typename Rank>
  __device__ __forceinline__ unsigned best_token(Rank rank) const {
    std::uint64_t best = 0;
    const auto keep = [&](std::uint64_t entry) { best = entry > best ? entry : best; };
    for_own_tokens(
        [&](unsigned token, float logit) { keep(std::uint64_t{rank(token, logit)} << 32 | ~token); });
#pragma unroll
    for (unsigned gap = kWarp / 2; gap > 0; gap /= 2) keep(__shfl_xor_sync(kAllLanes, best, gap));
    if (threadIdx.x % kWarp == 0) memory.warp_bests[threadIdx.x / kWarp] = best;
    __syncthreads();
    for (const std::uint64_t entry : memory.warp_bests) keep(entry);
    __syncthreads();
    return ~static_cast<unsigned>(best);
  }

  // The highest rank at and above which the logits, from `floor` up, weigh `amount` plus `share` of their
  // total.
  template <typename Weigh>
  __device__ __forceinline__ unsigned find_cut(unsigned floor, float amount, float share, Weigh weigh) const {
    unsigned cut = 0;
#pragma unroll 1
    for (int shift = 32 - kDigitBits; shift >= 0; shift -= kDigitBits) {
      for (auto& weights : memory.thread_weights) weights[threadIdx.x] = 0;
      for_own_tokens([&](unsigned, float logit) {
        const unsigned rank = rank_of(logit);
        const unsigned digit = (rank ^ cut) >> shift;  // Larger than a digit if the earlier ones differ.
        if (digit < kDigits && rank >= floor) memory.thread_weights[digit][threadIdx.x] += weigh(logit);
      });
      __syncthreads();
      float sum = 0;
      for (unsigned thread = threadIdx.x % kWarp; thread < kSampleThreads; thread += kWarp) {
        sum += memory.thread_weights[threadIdx.x / kWarp][thread];
      }
      sum = lane_sum(sum);
      if (threadIdx.x % kWarp == 0) memory.digit_weights[threadIdx.x / kWarp] = sum;
      __syncthreads();

      for (const float weight : memory.digit_weights) amount = fmaf(weight, share, amount);
      share = 0;
      // If rounding leaves the amount out of reach, this ends at the lowest digit that has any weight.
      unsigned chosen = 0;
      float passed = 0;
#pragma unroll 1
      for (unsigned digit = kDigits; digit-- > 0;) {
        if (memory.digit_weights[digit] == 0) continue;
        amount -= passed;
        chosen = digit;
        passed = memory.digit_weights[digit];
        if (passed >= amount) break;
      }
      cut |= chosen << shift;
    }
    return max(cut, floor);
  }
};

__global__ void __launch_bounds__(kSampleThreads, 2) sample_kernel(Sample sample) {
  const Sampling& sampling = sample.sampling;
  const Logits logits = {sample.logits + blockIdx.x * sample.vocabulary,
                         static_cast<unsigned>(sample.vocabulary), shared_memory<SampleMemory>()};
  unsigned token = logits.best_token([](unsigned, float logit) { return rank_of(logit); });
  const float largest = logits.values[token];
  if (sampling.temperature > 0 && isfinite(largest)) {
    const auto exponent = [&](float logit) { return (logit - largest) / sampling.temperature; };
    unsigned cut = rank_of(-INFINITY);
    if (sampling.top_k > 0 && sampling.top_k < logits.count) {
      cut = logits.find_cut(cut, static_cast<float>(sampling.top_k), 0, [](float) { return 1.0F; });
    }
    if (sampling.top_p < 1) {
      cut = logits.find_cut(cut, 0, sampling.top_p, [&](float logit) { return expf(exponent(logit)); });
    }
    const unsigned position = *sample.position + blockIdx.x;
    token = logits.best_token([&](unsigned candidate, float logit) {
      if (rank_of(logit) < cut) return 0U;
      return rank_of(exponent(logit) - logf(-logf(uniform_draw(sampling.seed, position, candidate))));
    });
  }
  if (threadIdx.x == 0) sample.out[blockIdx.x] = static_cast<Token>(token);
}

}  // namespace

void enqueue(Queue& queue, const Sample& operation) {
  if (narrow(operation.vocabulary) == 0) throw Error("there is nothing to sample from");
  queue.launch(sample_kernel, narrow(operation.columns), kSampleThreads, operation);
}

}  // namespace thermite::kernels::THERMITE_GPU
