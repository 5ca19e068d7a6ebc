// The kernel library from the command line. The daemon's kernel jobs are these commands, with --json.

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "thermite/model.hpp"
#include "thermite/trials.hpp"

namespace thermite::cli {
namespace {

using namespace kernels;

constexpr std::size_t kMostTextBytes = 16 * kMiB;
constexpr std::size_t kUsualDrafts = 3;

// A kernel cannot be asked to stop, and there is nothing to save.
ExitCode on_device(const Options& options, const std::stop_token& stop,
                   const std::function<ExitCode(Device&)>& work) try {
  const std::stop_callback end(stop, [] { _exit(kInterrupted); });
  const KernelOptions& given = options.kernels;
  return work(*open_device(given.device.empty() ? list_devices().back().id : given.device, given.threads));
} catch (const kernels::Error& refusal) {
  throw BadInput("{}", refusal.what());
}

CacheType cache_of(const KernelOptions& given) {
  return given.cache == "q8" ? CacheType::q8 : CacheType::f16;
}
double per_second(std::size_t count, double seconds) {
  return seconds > 0 ? static_cast<double>(count) / seconds : 0;
}

void print_answer(const Device& device, Json answer) {
  answer["device"] = device.describe().description;
  print_line(dump(answer));
}

std::string read_text(const std::string& path) { return decode_text(read_input(path, kMostTextBytes)); }

// Holds back the start of a character until its end comes.
class TextStream {
 public:
  void add(const std::string& bytes, bool is_last = false) {
    held_ += bytes;
    std::size_t whole = held_.size();
    while (!is_last && whole > 0 && (held_[whole - 1] & 0xc0) == 0x80) --whole;
    if (!is_last && whole > 0 && (held_[whole - 1] & 0x80) != 0) --whole;
    const std::string ready = held_.substr(0, whole);
    write_all(STDOUT_FILENO, isatty(STDOUT_FILENO) != 0 ? printable(ready) : ready);
    held_.erase(0, whole);
  }

 private:
  std::string held_;
};

Json to_json(const KernelTiming& timing) {
  return {{"kernel", timing.kernel},
          {"shape", timing.shape},
          {"seconds", timing.seconds},
          {"bytes_per_second", timing.bytes / timing.seconds},
          {"flops", timing.operations / timing.seconds},
          {"bandwidth", timing.bandwidth}};
}

void print_timing(const KernelTiming& timing) {
  const double speed = timing.bytes / timing.seconds;
  say("{:<14} {:<26} {:>9} {:>7.1f} GB/s {:>4.0f}% of {:.1f} {:>8.1f} GFLOPS", timing.kernel, timing.shape,
      format_seconds(timing.seconds), speed / 1e9, 100 * speed / timing.bandwidth, timing.bandwidth / 1e9,
      timing.operations / timing.seconds / 1e9);
}

ExitCode benchmark_whole_model(const Options& options, Device& device) {
  const KernelOptions& given = options.kernels;
  const Model model(given.model, device);
  ModelSpeed speed;
  KernelTiming token{.kernel = "decode",
                     .shape = model.info().architecture,
                     .bytes = static_cast<double>(model.info().matrix_bytes),
                     .operations = 2.0 * static_cast<double>(model.info().matrix_weights)};
  while_showing("timing", [&] {
    speed = benchmark_model(model, given.prompt_tokens, given.tokens, given.rounds, cache_of(given));
    token.seconds = 1 / speed.decode_tps;
    token.bandwidth = measure_bandwidth(device);
  });
  if (options.json) {
    print_answer(device, {{"prefill_tps", speed.prefill_tps},
                          {"decode_tps", speed.decode_tps},
                          {"timings", Json::array({to_json(token)})}});
  } else {
    say("{}\nprefill {:.1f} tokens/s, decode {:.1f} tokens/s", device.describe().description,
        speed.prefill_tps, speed.decode_tps);
    print_timing(token);
  }
  return kSuccess;
}

}  // namespace

ExitCode infer(const Options& options, const std::stop_token& stop) {
  const KernelOptions& given = options.kernels;
  return on_device(options, stop, [&](Device& device) {
    const std::string prompt = given.text_file.empty() ? given.prompt : read_text(given.text_file);
    std::optional<Model> model;
    std::optional<Model> drafter;
    while_showing("loading", [&] {
      model.emplace(given.model, device);
      if (!given.other_model.empty()) drafter.emplace(given.other_model, device);
    });
    TextStream shown;
    GenerateOptions wanted{.tokens = given.tokens,
                           .sampling = {given.temperature, given.top_k, given.top_p, given.seed},
                           .cache = cache_of(given),
                           .drafts = given.drafts.value_or(drafter ? kUsualDrafts : 0),
                           .drafter = drafter ? &*drafter : nullptr};
    if (!options.json)
      wanted.on_token = [&](Token token) { return shown.add(model->decode({&token, 1})), true; };
    const Generation made = generate(*model, model->encode(prompt), wanted);
    const double prefill = per_second(made.prompt_tokens, made.prefill_seconds);
    const double decode = per_second(made.decoded, made.decode_seconds);
    if (options.json) {
      print_answer(device, {{"text", model->decode(made.tokens)},
                            {"prefill_tps", prefill},
                            {"decode_tps", decode},
                            {"prompt_tokens", made.prompt_tokens},
                            {"tokens", made.tokens.size()},
                            {"drafted", made.drafted},
                            {"accepted", made.accepted}});
      return kSuccess;
    }
    shown.add("\n", true);
    write_all(STDERR_FILENO,
              fmt::format("{} read at {:.1f}/s, and {} written at {:.1f}/s{}, on {}\n",
                          count_of(made.prompt_tokens, "token"), prefill, made.tokens.size(), decode,
                          wanted.drafts == 0
                              ? ""
                              : fmt::format(", with {} of {} drafts right", made.accepted, made.drafted),
                          device.describe().description));
    return kSuccess;
  });
}

ExitCode show_kernels(const Options& options, const std::stop_token&) {
  Json all;
  for (const KernelInfo& kernel : list_kernels()) {
    all["kernels"].push_back({{"name", kernel.name}, {"summary", kernel.summary}, {"bound", kernel.bound}});
    if (!options.json) say("{:<14} {:<52} error at most {:g}", kernel.name, kernel.summary, kernel.bound);
  }
  if (!options.json) print_line("");
  for (const DeviceInfo& device : list_devices()) {
    all["devices"].push_back(
        {{"id", device.id}, {"description", device.description}, {"memory_bytes", device.memory_bytes}});
    if (!options.json) say("{:<14} {}, {}", device.id, device.description, format_bytes(device.memory_bytes));
  }
  if (options.json) print_line(dump(all));
  return kSuccess;
}

ExitCode verify_kernels(const Options& options, const std::stop_token& stop) {
  return on_device(options, stop, [&](Device& device) {
    std::vector<KernelCheck> checks;
    while_showing("checking",
                  [&] { checks = check_kernels(device, options.kernels.prefix, options.kernels.seed); });
    if (!options.json) print_line(device.describe().description);
    Json list;
    for (const KernelCheck& check : checks) {
      list.push_back({{"kernel", check.kernel},
                      {"passed", check.passed()},
                      {"error", check.error},
                      {"bound", check.bound},
                      {"worst_case", check.worst_case}});
      if (!options.json)
        say("{} {:<14} {:>8.2g} of {:<7g} at {}",
            check.passed() ? paint(Colour::good, "passed") : paint(Colour::bad, "FAILED"), check.kernel,
            check.error, check.bound, check.worst_case);
    }
    if (options.json) print_answer(device, {{"checks", list}});
    return std::ranges::all_of(checks, &KernelCheck::passed) ? kSuccess : kNegative;
  });
}

ExitCode time_kernels(const Options& options, const std::stop_token& stop) {
  return on_device(options, stop, [&](Device& device) {
    if (!options.kernels.model.empty()) return benchmark_whole_model(options, device);
    std::vector<KernelTiming> timings;
    while_showing("timing", [&] { timings = benchmark_kernels(device, options.kernels.prefix); });
    if (!options.json) print_line(device.describe().description);
    Json list;
    for (const KernelTiming& timing : timings)
      options.json ? list.push_back(to_json(timing)) : print_timing(timing);
    if (options.json) print_answer(device, {{"timings", list}});
    return kSuccess;
  });
}

ExitCode compare_models(const Options& options, const std::stop_token& stop) {
  const KernelOptions& given = options.kernels;
  return on_device(options, stop, [&](Device& device) {
    const std::string text = read_text(given.text_file);
    if (text.empty()) throw BadInput("{} is empty", in_quotes(given.text_file));
    Divergence found;
    while_showing("comparing", [&] {
      // The original is the larger file, and seldom fits a GPU beside the other.
      const std::unique_ptr<Device> cpu = open_device("cpu", given.threads);
      const Model model(given.model, device);
      const Model original(given.other_model, *cpu);
      std::vector<Token> tokens = model.encode(text);
      tokens.resize(std::min(tokens.size(), given.compared_tokens));
      found = compare(model, original, tokens, cache_of(given));
    });
    if (options.json)
      print_answer(device,
                   {{"tokens", found.tokens}, {"mean_kl", found.mean_kl}, {"same_top", found.same_top}});
    else
      say("Over {}: mean KL divergence {:.3g}, and the same top token after {:.1f}%",
          count_of(found.tokens, "token"), found.mean_kl, 100 * found.same_top);
    return kSuccess;
  });
}

}  // namespace thermite::cli
