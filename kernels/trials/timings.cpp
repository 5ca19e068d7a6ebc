#include "stopwatch.hpp"
#include "trials/catalogue.hpp"
#include "trials/operands.hpp"

namespace thermite::kernels {
namespace {

using std::size_t;
using std::to_string;

constexpr int kRounds = 11;

// The shapes are those of the 27B qwen35 model, and the experts those of the 35B.
struct Sizes {
  size_t width = 5120;
  size_t rows = 17408;
  size_t prompt = 256;
  size_t prompt_rows = 2048;
  size_t heads = 24;
  size_t positions = 8192;
  size_t layers = 16;  // Of attention. There are three times as many of the delta rule.
  size_t experts = 256;
  size_t expert_width = 2048;
  size_t vocabulary = 248320;
  // Several times any last cache, so that weights come from memory, as they do in a model.
  size_t cold_bytes = size_t{768} << 20;
  int rounds = kRounds;
};
constexpr Sizes kTiny{256, 32, 9, 32, 6, 16, 1, 8, 256, 100, 1024, 1};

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

std::string shape_of(size_t rows, size_t width, size_t columns) {
  return to_string(rows) + " x " + to_string(width) + " x " + to_string(columns);
}

// Only the first rows are drawn, and the others repeat them.
std::vector<std::byte> repeating_weights(Bench& bench, Type type, size_t rows, size_t width) {
  std::vector<std::byte> bytes =
      random_weights(type, std::min<size_t>(rows, 512) * width, 0.02F, bench.random);
  const size_t drawn = bytes.size();
  bytes.resize(Tensor{type, rows, width}.bytes());
  for (size_t at = drawn; at < bytes.size(); at += drawn)
    std::copy_n(bytes.data(), std::min(drawn, bytes.size() - at), &bytes[at]);
  return bytes;
}

std::vector<Load> multiply_loads(Bench& bench, const Kernel& kernel, const Sizes& sizes) {
  const bool is_gemm = kernel.family == Family::gemm;
  const bool is_chain = kernel.family == Family::chain;
  const size_t products = kernel.family == Family::swiglu ? 2 : 1;
  const size_t rows = is_gemm ? sizes.prompt_rows : is_chain ? sizes.width : sizes.rows;
  const std::vector<std::byte> weights = repeating_weights(bench, kernel.type, rows, sizes.width);
  std::vector<Multiply> calls(is_gemm ? 1 : sizes.cold_bytes / weights.size() / products + 1);
  for (Multiply& call : calls) {
    for (size_t i = 0; i < products; ++i)
      call.products.push_back({bench.load({kernel.type, rows, sizes.width, weights.data()})});
    if (products == 2) call.combine = Multiply::Combine::swiglu;
    if (is_chain) call.norm = bench.norm(sizes.width);
  }
  std::vector<Load> loads;
  for (const size_t columns : is_gemm ? std::vector{sizes.prompt} : std::vector<size_t>{1, 4}) {
    float* in = bench.normals(columns * sizes.width);
    float* out = bench.output(columns * rows);
    for (Multiply& call : calls) {
      call.in = in;
      call.columns = columns;
      call.products[0].out = out;
      if (is_chain) std::swap(in, out);
    }
    loads.push_back(repeated(bench, shape_of(rows, sizes.width, columns), products * weights.size(),
                             2 * products * rows * sizes.width * columns, calls));
  }
  return loads;
}

// Each call has other values, and so other experts.
std::vector<Load> experts_loads(Bench& bench, Type type, const Sizes& sizes) {
  constexpr size_t kUsed = 8;
  const size_t width = sizes.expert_width;
  const size_t hidden = std::max<size_t>(width / 4, 256);
  const std::vector<std::byte> weights = repeating_weights(bench, type, sizes.experts * hidden, width);
  const auto stack = [&](size_t rows, size_t length) {
    return bench.load({type, sizes.experts * rows, length, weights.data()});
  };
  const Experts::Network network{bench.matrix(Type::f32, sizes.experts, width), stack(hidden, width),
                                 stack(hidden, width), stack(width, hidden)};
  std::vector<Load> loads;
  for (const size_t columns : {size_t{1}, sizes.prompt}) {
    std::vector<Experts> calls(columns == 1 ? 2 * sizes.layers : 1,
                               {nullptr, columns, bench.norm(width), kUsed, network});
    for (Experts& call : calls) call.values = bench.normals(columns * width);
    loads.push_back(repeated(bench, "8 of " + to_string(sizes.experts) + " x " + to_string(columns),
                             3 * weights.size() / sizes.experts * std::min(sizes.experts, kUsed * columns),
                             6 * kUsed * hidden * width * columns, calls));
  }
  return loads;
}

Load attention_load(Bench& bench, CacheType type, const Sizes& sizes, size_t columns) {
  const CacheShape shape{type, sizes.heads / 6, 256, sizes.positions};
  const size_t width = sizes.heads * shape.head_size;
  const float* in = bench.normals(2 * columns * width);
  std::vector<Attention> layers(columns == 1 ? sizes.layers : 1,
                                {in, in, in, bench.output(columns * width), columns, sizes.heads, true,
                                 nullptr, shape, bench.position(shape.capacity - columns)});
  for (Attention& layer : layers) layer.cache = bench.zeros(bench.device.cache_bytes(shape));
  return repeated(
      bench,
      to_string(sizes.heads) + " heads over " + to_string(sizes.positions) + " x " + to_string(columns),
      bench.device.cache_bytes(shape), 4 * width * shape.capacity * columns, layers);
}

Load delta_load(Bench& bench, const Sizes& sizes, size_t columns) {
  const DeltaShape shape{2 * sizes.heads / 3, 2 * sizes.heads, std::min<size_t>(sizes.positions, 128), 4};
  const float* in = bench.normals(shape.channels() * std::max(shape.convolution, columns));
  const size_t width = shape.value_heads * shape.head_size;
  std::vector<DeltaRule> layers(columns == 1 ? 3 * sizes.layers : 1,
                                {in, in, in, in, bench.output(columns * width), columns, shape, in, in,
                                 bench.normals(shape.value_heads, 0, -0.1F), bench.norm(shape.head_size)});
  for (DeltaRule& layer : layers) layer.state = bench.zeros(shape.state_bytes());
  return repeated(
      bench,
      to_string(shape.value_heads) + " heads of " + to_string(shape.head_size) + " x " + to_string(columns),
      shape.state_bytes(), 7 * width * shape.head_size * columns, layers);
}

Load sample_load(Bench& bench, const Sizes& sizes, const std::string& name, const Sampling& sampling) {
  const Sample call{bench.normals(sizes.vocabulary),
                    bench.put(std::vector<Token>(1)),
                    1,
                    sizes.vocabulary,
                    sampling,
                    bench.position(0)};
  return repeated(bench, name + ", of " + to_string(sizes.vocabulary), 4 * sizes.vocabulary, sizes.vocabulary,
                  std::vector(sizes.layers, call));
}

std::vector<Load> loads_of(Bench& bench, const Kernel& kernel, const Sizes& sizes) {
  const size_t width = sizes.width;
  const size_t heads = sizes.heads;
  switch (kernel.family) {
    case Family::experts:
      return experts_loads(bench, kernel.type, sizes);
    case Family::attention:
      return {attention_load(bench, kernel.cache, sizes, 1),
              attention_load(bench, kernel.cache, sizes, sizes.prompt)};
    case Family::delta_rule:
      return {delta_load(bench, sizes, 1), delta_load(bench, sizes, sizes.prompt)};
    case Family::rms_norm:
      return {repeated(bench, to_string(width), 8 * width, 4 * width,
                       std::vector(2 * sizes.layers, RmsNorm{bench.normals(width), bench.output(width), width,
                                                             1, bench.norm(width)}))};
    case Family::rope:
      return {repeated(
          bench, to_string(heads) + " heads of 256", 4 * heads * 256, heads * (4 * 256 + 6 * 32),
          std::vector(2 * sizes.layers, Rope{bench.normals(heads * 256), 1, heads, 256, 256, bench.norm(256),
                                             32, true, bench.normals(32), bench.position(1000)}))};
    case Family::sample:
      return {sample_load(bench, sizes, "greedy", {}), sample_load(bench, sizes, "top 20", {1, 20, 0.95F})};
    default:
      return multiply_loads(bench, kernel, sizes);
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

double measure_bandwidth(Device& device, std::uint64_t bytes) {
  bytes = std::min<std::uint64_t>({bytes, Sizes().cold_bytes, device.free_bytes() >> 21 << 20});
  const Buffer plain = device.allocate(bytes);
  std::vector<double> rounds(kRounds);
  for (double& seconds : rounds) seconds = seconds_of(device, [&] { device.stream(plain.get(), bytes); });
  return static_cast<double>(bytes) / median(rounds);
}

std::vector<KernelTiming> benchmark_kernels(Device& device, std::string_view prefix, bool is_tiny) {
  const Sizes sizes = is_tiny ? kTiny : Sizes();
  const std::vector<Kernel> kernels = find_kernels(prefix);
  const Buffer plain = device.allocate(sizes.cold_bytes);
  std::vector<KernelTiming> timings;
  for (const Kernel& kernel : kernels) {
    Bench bench(device, 1);
    for (const Load& load : loads_of(bench, kernel, sizes)) {
      const Replay replay = device.record(load.run);
      replay();
      std::vector<double> own;
      std::vector<double> reading;
      for (int round = 0; round < sizes.rounds; ++round) {
        reading.push_back(seconds_of(device, [&] { device.stream(plain.get(), sizes.cold_bytes); }));
        own.push_back(seconds_of(device, replay) / static_cast<double>(load.calls));
      }
      timings.push_back({kernel.info.name, load.shape, median(own), load.bytes, load.operations,
                         static_cast<double>(sizes.cold_bytes) / median(reading)});
    }
  }
  return timings;
}

}  // namespace thermite::kernels
