// The steps of scripts/gpu-check. Each runs in a process of its own, since one fault of a GPU spoils all
// later calls. A step prints its findings, and exits 1 if it failed.
//   gpu_check gpus | kernels             list them, one on each line
//   gpu_check hold                       keeps the driver open, with no context, until its input ends
//   gpu_check check GPU KERNEL
//   gpu_check time GPU KERNEL
//   gpu_check model GPU[,GPU] NAME       a tiny model of that architecture, or 27b-layers, against the CPU
//   gpu_check 27b GPU[,GPU] MIX          times the whole 27B, with random weights
//   gpu_check worker GPU                 serves the kit
// GPU_CHECK_MISREAD=TYPE plants a fault in the weights of that type.

#include <thermite/worker.h>

#include <cmath>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <sstream>

#include "batch_trial.hpp"
#include "gpus.hpp"
#include "spoiled_device.hpp"
#include "stopwatch.hpp"
#include "thermite/model.hpp"
#include "thermite/trials.hpp"
#include "tiny_model.hpp"
#include "trials/operands.hpp"

namespace thermite::kernels::testing {
namespace {

using std::size_t;
using Gpus = std::vector<Device*>;

constexpr double kMostKl = 1e-3;  // Rounding gives a tenth of this, and a fault a hundred times as much.
constexpr double kMiB = 1 << 20;

bool check_kernel(Device& gpu, const std::string& name) {
  const KernelCheck check = check_kernels(gpu, name).front();
  std::printf("error %.2g of %g, at %s\n", check.error, check.bound, check.worst_case.c_str());
  return check.passed();
}

bool time_kernel(Device& gpu, const std::string& name) {
  for (const KernelTiming& timing : benchmark_kernels(gpu, name, kIsEmulated)) {
    const double speed = timing.bytes / timing.seconds;
    std::printf("%s: %.1f us, %.3g GB/s, %.0f%% of %.3g GB/s, %.4g GFLOPS\n", timing.shape.c_str(),
                timing.seconds * 1e6, speed / 1e9, 100 * speed / timing.bandwidth, timing.bandwidth / 1e9,
                timing.operations / timing.seconds / 1e9);
  }
  return true;
}

// A prompt, a small batch and single tokens.
double divergence_from_cpu(const Model& model, const std::filesystem::path& file, size_t prompt) {
  const std::unique_ptr<Device> cpu = open_device("cpu");
  const Model exact(file, *cpu);
  std::vector<Token> tokens(prompt + 6);
  Random random(1);
  for (Token& token : tokens) token = static_cast<Token>(random.bits() % 600);
  std::vector<std::vector<float>> expected;
  Session(exact, {400}).read(tokens, [&](std::span<const float> logits) {
    expected.emplace_back(logits.begin(), logits.end());
  });
  Session session(model, {400});
  std::vector<double> each;
  for (const size_t count : {prompt, size_t{3}, size_t{1}, size_t{1}, size_t{1}}) {
    session.read(std::span(tokens).subspan(session.size(), count), [&](std::span<const float> logits) {
      Divergence one;
      one.add(logits, expected[each.size()]);
      each.push_back(std::isnan(one.mean_kl) ? INFINITY : one.mean_kl);
    });
  }
  // Medians, since rounding may give a token other experts. The prompt's end, the batch and the single tokens
  // each take a path of their own.
  double most = median(each);
  for (const int back : {9, 6, 3}) most = std::max(most, median({each.end() - back, each.end() - back + 3}));
  return std::ranges::count(each, INFINITY) > 0 ? INFINITY : most;
}

bool check_model(const Gpus& gpus, const std::string& name) {
  const bool is_large = name == "27b-layers";
  ModelSizes sizes = is_large ? k27B : ModelSizes();
  sizes.layers = sizes.attention_interval = 2;
  sizes.vocabulary = ModelSizes().vocabulary;
  sizes.has_drafts = is_large || name.starts_with("qwen35");
  const TemporaryFile file(random_model(is_large ? "qwen35" : name, sizes,
                                        is_large ? published_mix("UD-Q3_K_XL") : in_turn(all_types())));
  const Model model(file.path, gpus, {.context = 400, .drafts = true});
  const double apart = divergence_from_cpu(model, file.path, kIsEmulated ? 9 : 300);

  // So hot that the shared draws make guesses right, though the weights are random.
  GenerateOptions options{.tokens = kIsEmulated ? 5U : 200U,
                          .sampling = {8, 0, 1, 4},
                          .cache = CacheType::q8,
                          .stops_at_end = false};
  const std::vector<Token> prompt{1, 2, 3};
  const Generation plain = generate(model, prompt, options);
  options.drafts = 3;
  options.drafter = sizes.has_drafts ? nullptr : &model;
  const Generation drafted = generate(model, prompt, options);
  const bool is_same = drafted.tokens == plain.tokens;
  std::printf("on %zu of %zu GPUs, KL %.2g of %g from the CPU\n%s the text, with %zu of %zu right\n",
              model.info().devices, gpus.size(), apart, kMostKl, is_same ? "drafts keep" : "DRAFTS CHANGE",
              drafted.accepted, drafted.drafted);
  const BatchTrial batch = kIsEmulated ? BatchTrial() : try_batch(model, kSmallBatch, 100);
  std::printf("%zu of %zu predictions in a batch differ from those alone\n", batch.wrong, batch.compared);
  return apart <= kMostKl && is_same && batch.wrong == 0 && (kIsEmulated || drafted.accepted > 0);
}

double free_bytes(const Gpus& gpus) {
  double bytes = 0;
  for (const Device* gpu : gpus) bytes += static_cast<double>(gpu->free_bytes());
  return bytes;
}

// Its layers share their bytes in the file, which keeps that under 3 GB. On the GPU each has its own.
bool time_27b(const Gpus& gpus, const std::string& mix) {
  const TemporaryFile file("");
  std::ofstream out(file.path, std::ios::binary);
  random_model("qwen35", k27B, published_mix(mix)).write(out, ModelFile::Form::shared_layers);
  if (!out.flush()) throw Error("cannot write 3 GB to " + file.path.native());
  const SessionOptions options{32'768, CacheType::q8, true};
  std::vector<std::uint64_t> sizes;
  for (const Device* gpu : gpus) sizes.push_back(gpu->describe().memory_bytes);
  const Fit predicted = fit(file.path, sizes, options);
  std::printf("the driver and others hold %.0f MiB\n",
              (std::accumulate(sizes.begin(), sizes.end(), 0.0) - free_bytes(gpus)) / kMiB);
  if (!predicted.fits)
    return std::printf("not timed, since it needs %.0f MiB\n", static_cast<double>(predicted.bytes) / kMiB) >
           0;

  const double bandwidth = measure_bandwidth(*gpus.front());
  const double before = free_bytes(gpus);
  std::unique_ptr<Model> model;
  std::printf("loaded in %.0f s\n",
              seconds_for([&] { model = std::make_unique<Model>(file.path, gpus, options); }));
  Session session(*model, options);
  const auto seconds_each = [](const std::function<void()>& work) {
    std::vector<double> rounds(9);
    for (double& seconds : rounds) seconds = seconds_for(work);
    return median(rounds);
  };
  const std::vector<Token> text(512, 1);
  for (const size_t depth : {0, 4096}) {
    while (session.size() < depth) session.read(text);
    const size_t start = session.size();
    const double prefill = seconds_for([&] { session.read(text); });
    const double token = seconds_each([&] { session.read({text.data(), 1}); });
    const double drafting = seconds_each([&] {
      session.guess(1, 3);
      session.try_out({text.data(), 4});
      session.keep(3);
    });
    std::printf(
        "from %zu tokens: prefill %.0f tokens/s, decode %.1f tokens/s (%.0f%% of %.0f GB/s), a step with 3 "
        "drafts %.2f times as long as a token\n",
        start, 512 / prefill, 1 / token,
        100 * static_cast<double>(model->info().matrix_bytes) / token / bandwidth, bandwidth / 1e9,
        drafting / token);
  }
  std::printf("took %.0f MiB, and `kernel fit` says %.0f\n", (before - free_bytes(gpus)) / kMiB,
              static_cast<double>(predicted.bytes) / kMiB);
  return true;
}

// The project is the file `plan`: how many of eight columns are multiplied, and how many times.
bool serve_kit(Device& gpu) {
  constexpr size_t kWidth = 1024;
  const size_t rows = kIsEmulated ? 32 : 131'072;
  size_t columns = 0;
  size_t passes = 0;
  if (!(std::ifstream("plan") >> columns >> passes) || columns > kSmallBatch)
    throw Error("the plan is wrong");
  Bench bench(gpu, 1);
  const Matrix* matrix = bench.matrix(Type::iq4_xs, rows, kWidth);
  float* in = bench.normals(kSmallBatch * kWidth);
  float* out = bench.normals(kSmallBatch * rows);
  const int status = thermite::serve([&](std::string_view request) {
    gpu.upload(in, Random(std::hash<std::string_view>()(request)).normals(kSmallBatch * kWidth).data(),
               kSmallBatch * kWidth * sizeof(float));
    for (size_t pass = 0; pass < passes; ++pass) gpu.run(Multiply{in, columns, {}, {{matrix, out}}});
    std::string reply;
    for (size_t column = 0; column < kSmallBatch; ++column) {
      float first = 0;
      gpu.download(&first, out + column * rows, sizeof first);
      reply += std::to_string(first) + "\n";
    }
    return reply;
  });
  return status == 0;
}

bool run_step(const std::vector<std::string>& words) {
  if (words == std::vector<std::string>{"gpus"}) {
    for (const DeviceInfo& gpu : list_gpus())
      std::printf("%s %s, %.0f MiB\n", gpu.id.c_str(), gpu.description.c_str(),
                  static_cast<double>(gpu.memory_bytes) / kMiB);
    return true;
  }
  if (words == std::vector<std::string>{"hold"}) return !list_gpus().empty() && std::getchar() == EOF;
  if (words == std::vector<std::string>{"kernels"}) {
    for (const KernelInfo& kernel : list_kernels()) std::puts(kernel.name.c_str());
    return true;
  }
  std::vector<std::unique_ptr<SpoiledDevice>> owned;
  Gpus gpus;
  std::istringstream ids(words.size() > 1 ? words[1] : "");
  for (std::string id; std::getline(ids, id, ',');) {
    gpus.push_back(owned.emplace_back(std::make_unique<SpoiledDevice>(open_gpu(id))).get());
    if (const char* type = std::getenv("GPU_CHECK_MISREAD")) owned.back()->misread_type = type;
  }
  if (!gpus.empty() && words.size() == 2 && words[0] == "worker") return serve_kit(*gpus[0]);
  if (!gpus.empty() && words.size() == 3) {
    if (words[0] == "check") return check_kernel(*gpus[0], words[2]);
    if (words[0] == "time") return time_kernel(*gpus[0], words[2]);
    if (words[0] == "model") return check_model(gpus, words[2]);
    if (words[0] == "27b") return time_27b(gpus, words[2]);
  }
  throw Error("see the top of tests/kernels/gpu_check/steps.cpp for the arguments");
}

}  // namespace
}  // namespace thermite::kernels::testing

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // So that a crash loses nothing.
  return thermite::kernels::testing::run_step({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
