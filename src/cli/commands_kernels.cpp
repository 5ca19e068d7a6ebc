// The kernel library from the command line. The daemon's kernel jobs are these commands, with --json.

#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/kernel_options.hpp"
#include "cli/options.hpp"
#include "cli/terminal.hpp"
#include "thermite/trials.hpp"

namespace thermite::cli {
namespace library {
namespace {

using kernels::Device;
using kernels::KernelTiming;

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

ExitCode benchmark_whole_model(const KernelOptions& given) {
  const kernels::SessionOptions planned{std::max(given.prompt_tokens, given.tokens), cache_of(given)};
  const Devices devices(given, planned);
  kernels::ModelSpeed speed;
  kernels::ModelInfo info;
  double bandwidth = 0;
  while_showing("timing", [&] {
    {
      const kernels::Model model(given.model, devices.all(), planned);
      info = model.info();
      speed = benchmark_model(model, given.prompt_tokens, given.tokens, given.rounds, planned.cache);
    }
    // Over as much memory as the model had, which the caches then help as much.
    bandwidth = measure_bandwidth(*devices.all().back(), info.matrix_bytes);
  });
  const KernelTiming token{"decode",
                           info.architecture,
                           1 / speed.decode_tps,
                           static_cast<double>(info.matrix_bytes),
                           2.0 * static_cast<double>(info.matrix_weights),
                           bandwidth};
  if (given.json) {
    devices.print_answer({{"prefill_tps", speed.prefill_tps},
                          {"decode_tps", speed.decode_tps},
                          {"timings", Json::array({to_json(token)})}});
  } else {
    say("{}\nprefill {:.1f} tokens/s, decode {:.1f} tokens/s", devices.description(), speed.prefill_tps,
        speed.decode_tps);
    print_timing(token);
  }
  return kSuccess;
}

ExitCode show_kernels(const KernelOptions& given) {
  Json all;
  for (const kernels::KernelInfo& kernel : kernels::list_kernels()) {
    all["kernels"].push_back({{"name", kernel.name}, {"summary", kernel.summary}, {"bound", kernel.bound}});
    if (!given.json) say("{:<14} {:<52} error at most {:g}", kernel.name, kernel.summary, kernel.bound);
  }
  if (!given.json) print_line("");
  for (const kernels::DeviceInfo& device : kernels::list_devices()) {
    all["devices"].push_back(
        {{"id", device.id}, {"description", device.description}, {"memory_bytes", device.memory_bytes}});
    if (!given.json) say("{:<14} {}, {}", device.id, device.description, format_bytes(device.memory_bytes));
  }
  if (given.json) print_line(dump(all));
  return kSuccess;
}

ExitCode verify_kernels(const KernelOptions& given) {
  const Devices devices(given);
  Device& device = devices.only();
  std::vector<kernels::KernelCheck> checks;
  while_showing("checking", [&] { checks = check_kernels(device, given.prefix, given.seed); });
  if (!given.json) print_line(device.describe().description);
  Json list;
  for (const kernels::KernelCheck& check : checks) {
    list.push_back({{"kernel", check.kernel},
                    {"passed", check.passed()},
                    {"error", check.error},
                    {"bound", check.bound},
                    {"worst_case", check.worst_case}});
    if (!given.json)
      say("{} {:<14} {:>8.2g} of {:<7g} at {}",
          check.passed() ? paint(Colour::good, "passed") : paint(Colour::bad, "FAILED"), check.kernel,
          check.error, check.bound, check.worst_case);
  }
  if (given.json) devices.print_answer({{"checks", list}});
  return std::ranges::all_of(checks, &kernels::KernelCheck::passed) ? kSuccess : kNegative;
}

ExitCode time_kernels(const KernelOptions& given) {
  if (!given.model.empty()) return benchmark_whole_model(given);
  const Devices devices(given);
  Device& device = devices.only();
  std::vector<KernelTiming> timings;
  while_showing("timing", [&] { timings = benchmark_kernels(device, given.prefix); });
  if (!given.json) print_line(device.describe().description);
  Json list;
  for (const KernelTiming& timing : timings)
    given.json ? list.push_back(to_json(timing)) : print_timing(timing);
  if (given.json) devices.print_answer({{"timings", list}});
  return kSuccess;
}

Commands trial_commands(KernelOptions& given) {
  const Flag prefix = flag("kernel,--kernel", given.prefix, "Only those whose names start with this");
  return {{"list",
           "List the kernels and the devices",
           {flag("--json", given.json, "Print them as JSON")},
           action(given, show_kernels)},
          {"check", "Compare kernels with the full-precision reference",
           device_flags(given) + Flags{prefix, flag("--seed", given.seed, "Of the inputs (default: 1)")},
           action(given, verify_kernels), "Exits 1 if a kernel is beyond its bound."},
          {"bench", "Time kernels, or a whole model, beside the device's bandwidth",
           device_flags(given) +
               Flags{model_flag(given).excludes("--kernel"), cache_flag(given), prefix,
                     count_flag("--prompt-tokens", given.prompt_tokens, "To read at once").needs("--model"),
                     count_flag("--tokens", given.tokens, "To read one by one").needs("--model"),
                     count_flag("--rounds", given.rounds, "Of which the median counts").needs("--model")},
           action(given, time_kernels)}};
}

}  // namespace
}  // namespace library

Commands kernel_commands() {
  static library::KernelOptions given;
  return {library::infer_command(given),
          {.name = "kernel",
           .about = "List, check or time the kernel library, and assess models",
           .commands = library::trial_commands(given) + library::model_commands(given)}};
}

}  // namespace thermite::cli
