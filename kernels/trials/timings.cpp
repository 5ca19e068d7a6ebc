#include "stopwatch.hpp"
#include "trials/catalogue.hpp"
#include "trials/operands.hpp"

namespace thermite::kernels {
namespace {

using std::size_t;
using std::to_string;

// The shapes are those of the 27B qwen35 model.
constexpr size_t kWidth = 5120;
constexpr size_t kRows = 17408;
// Several times any last cache, so that weights come from memory, as they do in a model.
constexpr size_t kColdBytes = size_t{768} << 20;
constexpr int kRounds = 11;

struct Load {
  std::string shape;
  double bytes = 0;
  double operations = 0;
  size_t calls = 1;
  Replay run;
};

template <class Operation>
Load repeated(Bench& bench, std::string shape, size_t bytes, size_t operations,
              std::vector<Operation> calls) {
  const size_t count = calls.size();
  return {std::move(shape), static_cast<double>(bytes), static_cast<double>(operations), count,
          [&bench, calls = std::move(calls)] {
            for (const Operation& call : calls) bench.device.run(call);
          }};
}

std::vector<Load> multiply_loads(Bench& bench, const Kernel& kernel) {
  const bool is_gemm = kernel.family == Family::gemm;
  const size_t products = kernel.family == Family::swiglu ? 2 : 1;
  const size_t rows = is_gemm ? 2048 : kRows;
  const std::vector<std::byte> weights = random_weights(kernel.type, rows * kWidth, 0.02F, bench.random);
  std::vector<Multiply> calls(is_gemm ? 1 : kColdBytes / weights.size() / products + 1);
  for (Multiply& call : calls) {
    for (size_t i = 0; i < products; ++i)
      call.products.push_back({bench.load({kernel.type, rows, kWidth, weights.data()})});
    if (products == 2) call.combine = Multiply::Combine::swiglu;
  }
  std::vector<Load> loads;
  for (const size_t columns : is_gemm ? std::vector<size_t>{256} : std::vector<size_t>{1, 4}) {
    const float* in = bench.normals(columns * kWidth);
    float* out = bench.output(columns * rows);
    for (Multiply& call : calls) {
      call.in = in;
      call.columns = columns;
      call.products[0].out = out;
    }
    loads.push_back(repeated(bench, to_string(rows) + " x " + to_string(kWidth) + " x " + to_string(columns),
                             products * weights.size(), 2 * products * rows * kWidth * columns, calls));
  }
  return loads;
}

Load attention_load(Bench& bench, CacheType type) {
  const CacheShape shape{type, 4, 256, 8192};
  const size_t heads = 24;
  const size_t width = heads * shape.head_size;
  std::vector<Attention> layers(
      16, {bench.normals(2 * width), bench.normals(width), bench.normals(width), bench.output(width), 1,
           heads, true, nullptr, shape, bench.position(shape.capacity - 1)});
  for (Attention& layer : layers) layer.cache = bench.zeros(bench.device.cache_bytes(shape));
  return repeated(bench, "24 heads of 256 over 8192", bench.device.cache_bytes(shape),
                  4 * width * shape.capacity, layers);
}

Load delta_load(Bench& bench) {
  const DeltaShape shape{16, 48, 128, 4};
  const float* in = bench.normals(shape.channels() * shape.convolution);
  const size_t width = shape.value_heads * shape.head_size;
  std::vector<DeltaRule> layers(
      48, {in, in, in, in, bench.output(width), 1, shape, in, in, bench.normals(shape.value_heads, 0, -0.1F),
           bench.norm(shape.head_size)});
  for (DeltaRule& layer : layers) layer.state = bench.zeros(shape.state_bytes());
  return repeated(bench, "48 heads of 128", shape.state_bytes(), 7 * width * shape.head_size, layers);
}

std::vector<Load> loads_of(Bench& bench, const Kernel& kernel) {
  constexpr size_t kCalls = 32;
  constexpr size_t kVocabulary = 248320;
  switch (kernel.family) {
    case Family::attention:
      return {attention_load(bench, kernel.cache)};
    case Family::delta_rule:
      return {delta_load(bench)};
    case Family::rms_norm:
      return {repeated(bench, to_string(kWidth), 8 * kWidth, 4 * kWidth,
                       std::vector(kCalls, RmsNorm{bench.normals(kWidth), bench.output(kWidth), kWidth, 1,
                                                   bench.norm(kWidth)}))};
    case Family::rope:
      return {repeated(bench, "24 heads of 256", 4 * 24 * 256, 24 * (4 * 256 + 6 * 32),
                       std::vector(kCalls, Rope{bench.normals(24 * 256), 1, 24, 256, 256, bench.norm(256), 32,
                                                true, bench.normals(32), bench.position(1000)}))};
    case Family::sample:
      return {repeated(bench, "greedy, of " + to_string(kVocabulary), 4 * kVocabulary, kVocabulary,
                       std::vector(kCalls, Sample{bench.normals(kVocabulary),
                                                  bench.put(std::vector<Token>(1)),
                                                  1,
                                                  kVocabulary,
                                                  {},
                                                  bench.position(0)}))};
    default:
      return multiply_loads(bench, kernel);
  }
}

double seconds_of(Device& device, const Replay& work) {
  device.wait();
  return seconds_for([&] {
    work();
    device.wait();
  });
}

}  // namespace

double measure_bandwidth(Device& device) {
  const size_t bytes = std::min<std::uint64_t>(kColdBytes, device.free_bytes() >> 21 << 20);
  const Buffer plain = device.allocate(bytes);
  std::vector<double> rounds(kRounds);
  for (double& seconds : rounds) seconds = seconds_of(device, [&] { device.stream(plain.get(), bytes); });
  return static_cast<double>(bytes) / median(rounds);
}

std::vector<KernelTiming> benchmark_kernels(Device& device, std::string_view prefix) {
  const std::vector<Kernel> kernels = find_kernels(prefix);
  const Buffer plain = device.allocate(kColdBytes);
  std::vector<KernelTiming> timings;
  for (const Kernel& kernel : kernels) {
    Bench bench(device, 1);
    for (const Load& load : loads_of(bench, kernel)) {
      const Replay replay = device.record(load.run);
      replay();
      std::vector<double> own;
      std::vector<double> reading;
      for (int round = 0; round < kRounds; ++round) {
        reading.push_back(seconds_of(device, [&] { device.stream(plain.get(), kColdBytes); }));
        own.push_back(seconds_of(device, replay) / static_cast<double>(load.calls));
      }
      timings.push_back({kernel.info.name, load.shape, median(own), load.bytes, load.operations,
                         kColdBytes / median(reading)});
    }
  }
  return timings;
}

}  // namespace thermite::kernels
