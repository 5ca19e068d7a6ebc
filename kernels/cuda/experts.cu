// A mixture of experts. The choices never leave the GPU, so a graph can hold all of it: one kernel turns the
// scores into jobs, GEMV reads from those which expert to use, and the last kernel adds up the results.

#include "cuda/handover.cuh"
#include "cuda/products.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

struct alignas(8) Choice {
  unsigned expert;
  float weight;
};

struct MixtureArguments {
  float* values;
  const float* scores;
  const float* results;        // For each slot.
  const float* shared_scores;  // Or null.
  const float* shared_results;
  Choice* choices;  // For each slot.
  Job* jobs;
  unsigned job_count;
  unsigned experts;
  unsigned used;
  unsigned columns;
  unsigned width;
  Handover handover;
};

// A warp for each column, whose lane i keeps the i-th choice. In a small batch each slot is a job.
__global__ void __launch_bounds__(kWarp) choose_experts_kernel(MixtureArguments arguments) {
  const float* scores = arguments.scores + blockIdx.x * arguments.experts;
  std::uint64_t previous = ~std::uint64_t{0};
  unsigned chosen = 0;
#pragma unroll 1
  for (unsigned rank = 0; rank < arguments.used; ++rank) {
    std::uint64_t best = 0;
#pragma unroll 4
    for (unsigned expert = threadIdx.x; expert < arguments.experts; expert += kWarp) {
      const std::uint64_t entry = std::uint64_t{rank_of(__ldg(scores + expert))} << 32 | ~expert;
      if (entry < previous && entry > best) best = entry;
    }
#pragma unroll
    for (unsigned gap = kWarp / 2; gap > 0; gap /= 2) {
      const std::uint64_t other = __shfl_xor_sync(kAllLanes, best, gap);
      if (other > best) best = other;
    }
    if (threadIdx.x == rank) chosen = ~static_cast<unsigned>(best);
    previous = best;
  }
  const float score = threadIdx.x < arguments.used ? scores[chosen] : -INFINITY;
  const float share = expf(score - lane_max(score));
  const float total = lane_sum(share);
  if (threadIdx.x >= arguments.used) return;
  const unsigned slot = blockIdx.x * arguments.used + threadIdx.x;
  arguments.choices[slot] = {chosen, __fdividef(share, total)};
  if (arguments.columns <= kSmallBatch) arguments.jobs[slot] = {chosen, {slot, kNoSlot, kNoSlot, kNoSlot}};
}

// One block, with a thread for each expert, which puts its slots into jobs of four.
__global__ void __launch_bounds__(kMaxExperts) group_slots_kernel(MixtureArguments arguments) {
  auto& job_counts = shared_memory<unsigned[kMaxExperts]>();
  const unsigned slots = arguments.columns * arguments.used;
  unsigned count = 0;
#pragma unroll 8
  for (unsigned slot = 0; slot < slots; ++slot)
    count += __ldg(&arguments.choices[slot].expert) == threadIdx.x ? 1 : 0;
  job_counts[threadIdx.x] = divide_up(count, kWidestBatch);
#pragma unroll 1
  for (unsigned job = threadIdx.x; job < arguments.job_count; job += blockDim.x)
    arguments.jobs[job] = {0, {kNoSlot, kNoSlot, kNoSlot, kNoSlot}};
  __syncthreads();
  unsigned place = 0;
#pragma unroll 4
  for (unsigned expert = 0; expert < threadIdx.x; ++expert) place += job_counts[expert] * kWidestBatch;
#pragma unroll 8
  for (unsigned slot = 0; slot < slots; ++slot) {
    if (__ldg(&arguments.choices[slot].expert) != threadIdx.x) continue;
    arguments.jobs[place / kWidestBatch].expert = threadIdx.x;
    arguments.jobs[place / kWidestBatch].slots[place % kWidestBatch] = slot;
    ++place;
  }
}

__global__ void __launch_bounds__(kStep) mix_experts_kernel(MixtureArguments arguments) {
  const unsigned index = blockIdx.y * kStep + threadIdx.x;
  if (index >= arguments.width) return;
  const std::size_t own = std::size_t{blockIdx.x} * arguments.width + index;
  float value = arguments.values[own];
#pragma unroll 4
  for (unsigned slot = blockIdx.x * arguments.used; slot < (blockIdx.x + 1) * arguments.used; ++slot)
    value = fmaf(arguments.choices[slot].weight,
                 arguments.results[std::size_t{slot} * arguments.width + index], value);
  if (arguments.shared_scores != nullptr)
    value = fmaf(sigmoid(arguments.shared_scores[blockIdx.x]), arguments.shared_results[own], value);
  arguments.values[own] = value;
  hand_over(arguments.handover, blockIdx.x, index, value);
}

void run_network(Queue& queue, const Experts& operation, const Experts::Network& network,
                 const ActivationStep* ready, Routing routing, std::byte* scratch,
                 const gpu_sizes::ExpertsScratch::Network& places) {
  auto* hidden = reinterpret_cast<float*>(scratch + places.hidden);
  const Multiply inward{operation.values,
                        operation.columns,
                        operation.norm,
                        {{network.gate, hidden}, {network.up}},
                        Multiply::Combine::swiglu};
  Handover handover;
  if (can_hand_over(inward, routing) && is_quantised(network.down->type))
    handover = {reinterpret_cast<ActivationStep*>(scratch + places.steps), nullptr, narrow(network.hidden())};
  multiply(queue, inward, {ready, handover}, routing);
  const Multiply outward{hidden,
                         operation.columns * routing.slots_for_input,
                         {},
                         {{network.down, reinterpret_cast<float*>(scratch + places.results)}}};
  routing.slots_for_input = 1;
  multiply(queue, outward, {handover.steps}, routing);
}

}  // namespace

void enqueue(Queue& queue, const Experts& operation, const Link& link) {
  check_shapes(operation);
  if (operation.columns == 0) return;
  const gpu_sizes::ExpertsScratch places(operation);
  std::byte* scratch = queue.scratch(places.bytes, Queue::Scratch::experts);
  const auto floats_at = [&](std::size_t place) { return reinterpret_cast<float*>(scratch + place); };
  const bool has_shared = operation.shared.router != nullptr;
  const MixtureArguments arguments = {.values = operation.values,
                                      .scores = floats_at(places.routed.scores),
                                      .results = floats_at(places.routed.results),
                                      .shared_scores = has_shared ? floats_at(places.shared.scores) : nullptr,
                                      .shared_results = floats_at(places.shared.results),
                                      .choices = reinterpret_cast<Choice*>(scratch + places.choices),
                                      .jobs = reinterpret_cast<Job*>(scratch + places.jobs),
                                      .job_count = narrow(places.job_count),
                                      .experts = narrow(operation.routed.router->rows),
                                      .used = narrow(operation.used),
                                      .columns = narrow(operation.columns),
                                      .width = narrow(operation.routed.router->width),
                                      .handover = link.next};

  Multiply scoring{operation.values,
                   operation.columns,
                   operation.norm,
                   {{operation.routed.router, floats_at(places.routed.scores)}}};
  if (has_shared) scoring.products.push_back({operation.shared.router, floats_at(places.shared.scores)});
  multiply(queue, scoring, {link.ready}, {});
  queue.launch(choose_experts_kernel, arguments.columns, kWarp, arguments);
  const bool is_small = operation.columns <= kSmallBatch;
  if (!is_small) queue.launch(group_slots_kernel, 1, round_up(arguments.experts, kWarp), arguments);
  run_network(
      queue, operation, operation.routed, link.ready,
      {arguments.jobs, arguments.job_count, is_small ? 1 : kWidestBatch, arguments.experts, arguments.used},
      scratch, places.routed);
  if (has_shared) run_network(queue, operation, operation.shared, link.ready, {}, scratch, places.shared);
  queue.launch(mix_experts_kernel, dim3(arguments.columns, divide_up(arguments.width, kStep)), kStep,
               arguments);
}

}  // namespace thermite::kernels::THERMITE_GPU
