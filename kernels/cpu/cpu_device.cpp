#include "cpu/cpu_device.hpp"

#include <algorithm>
#include <fstream>

#include "cpu/mixture.hpp"
#include "cpu/multiplier.hpp"
#include "cpu/packed_matrix.hpp"
#include "cpu/sampler.hpp"
#include "reference/host_device.hpp"
#include "slab.hpp"

namespace thermite::kernels {
namespace {

using namespace cpu;

constexpr size_t kMostThreads = 1024;

// The best first.
std::vector<const Loops*> usable_loops() {
  std::vector<const Loops*> usable;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) {
    if (__builtin_cpu_supports("avx512vbmi")) usable.push_back(&avx512vbmi_loops);
    usable.push_back(&avx512_loops);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) usable.push_back(&avx2_loops);
#endif
  usable.push_back(&generic_loops);
  return usable;
}

std::string processor_name() {
  std::ifstream in("/proc/cpuinfo");
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with("model name") && line.find(": ") != std::string::npos)
      return line.substr(line.find(": ") + 2);
  }
  return "CPU";
}

size_t whole_blocks(size_t positions) { return (positions + kCacheBlock - 1) / kCacheBlock * kCacheBlock; }

size_t head_bytes(const CacheShape& shape) {
  return 2 * whole_blocks(shape.capacity) *
         (shape.type == CacheType::f16 ? 2 * shape.head_size : shape.head_size + sizeof(float));
}

HeadCache head_of(const Attention& op, size_t head) {
  const size_t positions = whole_blocks(op.shape.capacity);
  const size_t plane = positions * op.shape.head_size * (op.shape.type == CacheType::f16 ? 2 : 1);
  std::byte* keys = static_cast<std::byte*>(op.cache) + head * head_bytes(op.shape);
  auto* scales = reinterpret_cast<float*>(keys + 2 * plane);
  return {op.shape.type, op.shape.head_size,
          keys,          keys + plane,
          scales,        op.shape.type == CacheType::q8 ? scales + positions : scales};
}

class CpuDevice final : public HostDevice {
 public:
  CpuDevice(const Loops& loops, size_t threads)
      : loops_(loops),
        pool_(threads),
        multiplier_(loops, pool_),
        mixture_(loops, multiplier_),
        scratch_(threads) {}

  DeviceInfo describe() const override {
    const std::string name = loops_.name;
    return {&loops_ == usable_loops().front() ? "cpu" : "cpu:" + name,
            processor_name() + ", " + name + ", " + std::to_string(pool_.size()) +
                (pool_.size() == 1 ? " thread" : " threads"),
            host_memory_bytes()};
  }

  std::unique_ptr<Matrix> load(const Tensor& tensor) override {
    const auto memory = slab_.take(matrix_bytes(tensor), [this](size_t bytes) { return allocate(bytes); });
    auto matrix = std::make_unique<PackedMatrix>(tensor, loops_.lanes, memory);
    // Neighbouring panels go to one thread, so that two seldom wait for the same fresh page.
    in_parts(matrix->panels(), [&](size_t panel) { matrix->fill(tensor, panel); });
    return matrix;
  }
  size_t matrix_bytes(const Tensor& tensor) const override { return Planes(tensor, loops_.lanes).bytes; }
  std::shared_ptr<void> reserve(size_t bytes) override {
    return slab_.reset(allocate_untouched(bytes), bytes);
  }
  size_t cache_bytes(const CacheShape& shape) const override { return shape.heads * head_bytes(shape); }

  void run(const RmsNorm& op) override {
    for_columns(op.columns, [&](size_t column) {
      loops_.normalise(op.in + column * op.width, op.width, op.norm, op.out + column * op.width);
    });
  }

  void run(const Multiply& op) override { multiplier_.run({&op, 1}); }
  void run(const Experts& op) override { mixture_.run(op); }

  void run(const Rope& op) override {
    for_columns(op.columns, [&](size_t column) { loops_.rope(op, column); });
  }

  void run(const Attention& op) override {
    const size_t size = op.shape.head_size;
    const size_t start = *op.position;
    for_columns(op.columns, [&](size_t column) {
      for (size_t head = 0; head < op.shape.heads; ++head) {
        const size_t at = (column * op.shape.heads + head) * size;
        loops_.remember(head_of(op, head), start + column, op.keys + at, op.values + at);
      }
    });
    const size_t sharing = op.heads / op.shape.heads;
    const size_t rows = op.columns * sharing;
    const size_t at_once = std::clamp<size_t>(op.columns * op.heads / pool_.size(), 1, kQueriesAtOnce);
    const size_t groups = (rows + at_once - 1) / at_once;
    for (Scratch& each : scratch_) each.reserve<float>(kQueriesAtOnce * whole_blocks(op.shape.capacity));
    pool_.for_each(op.shape.heads * groups, [&](size_t task, size_t thread) {
      const size_t head = task / groups;
      const size_t first = task % groups * at_once;
      const size_t count = std::min(at_once, rows - first);
      Query queries[kQueriesAtOnce];
      for (size_t i = 0; i < count; ++i) {
        const size_t column = (first + i) / sharing;
        const size_t at = (column * op.heads + head * sharing + (first + i) % sharing) * size;
        const float* in = op.queries + at * (op.is_gated ? 2 : 1);
        queries[i] = {in, op.is_gated ? in + size : nullptr, op.out + at, start + column + 1};
      }
      loops_.attend(head_of(op, head), queries, count, scratch_[thread].get<float>());
    });
  }

  void run(const DeltaRule& op) override {
    const size_t cells = op.shape.head_size * op.shape.head_size;
    auto* mixed = mixed_.reserve<float>(op.columns * op.shape.channels());
    for (Scratch& each : scratch_) each.reserve<float>(cells);
    in_parts(op.shape.channels() / op.shape.head_size,
             [&](size_t head) { loops_.convolve(op, head, mixed); });
    pool_.for_each(op.shape.value_heads, [&](size_t head, size_t thread) {
      float* state = static_cast<float*>(op.state) + head * cells;
      if (!op.advances) std::copy_n(state, cells, scratch_[thread].get<float>());
      loops_.recur(op, head, mixed, op.advances ? state : scratch_[thread].get<float>());
    });
  }

  void run(const Sample& op) override {
    for (size_t column = 0; column < op.columns; ++column)
      op.out[column] =
          pick_token({op.logits + column * op.vocabulary, op.vocabulary}, op.sampling, *op.position + column);
  }

  void stream(const void* memory, size_t bytes) override {
    const size_t tasks = 8 * pool_.size();
    const size_t part = bytes / tasks / 64 * 64;
    pool_.for_each(tasks, [&](size_t task, size_t) {
      loops_.stream(static_cast<const std::byte*>(memory) + task * part, part);
    });
  }

 private:
  // For work too small to be a task by itself.
  template <class Work>
  void in_parts(size_t count, const Work& work, size_t least_in_part = 1) {
    const size_t parts = std::clamp<size_t>(count / least_in_part, 1, 2 * pool_.size());
    pool_.for_each(parts, [&](size_t part, size_t) {
      for (size_t i = count * part / parts; i < count * (part + 1) / parts; ++i) work(i);
    });
  }

  template <class Work>
  void for_columns(size_t columns, const Work& work) {
    in_parts(columns, work, kSmallBatch);
  }

  const Loops& loops_;
  ThreadPool pool_;
  Multiplier multiplier_;
  Mixture mixture_;
  Slab slab_;
  std::vector<Scratch> scratch_;  // One for each thread.
  Scratch mixed_;
};

}  // namespace

std::unique_ptr<Device> open_cpu_device(std::string_view instructions, std::size_t threads) {
  if (threads > kMostThreads)
    throw Error("the CPU takes at most " + std::to_string(kMostThreads) + " threads");
  std::string names;
  for (const Loops* loops : usable_loops()) {
    if (instructions.empty() || instructions == loops->name)
      return std::make_unique<CpuDevice>(*loops, threads == 0 ? usable_cores() : threads);
    names += std::string(names.empty() ? "cpu:" : ", cpu:") + loops->name;
  }
  throw Error("this processor cannot run cpu:" + std::string(instructions) + "; it can run " + names);
}

}  // namespace thermite::kernels
