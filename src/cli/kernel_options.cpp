#include "cli/kernel_options.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/terminal.hpp"

namespace thermite::cli::library {
namespace {

std::vector<std::string> choose_devices(const KernelOptions& given,
                                        const std::optional<kernels::SessionOptions>& planned) {
  std::vector<std::string> ids;
  if (!given.device.empty()) {
    for (const std::string_view id : split(given.device, ',')) {
      // Two CPUs are two pools of threads, but a GPU that is counted twice would seem to have twice the room.
      ids.emplace_back(id == "cuda" ? "cuda:0" : id);
      if (id.starts_with("cuda") && std::ranges::count(ids, ids.back()) > 1)
        throw BadInput("--device names {} twice", ids.back());
    }
    return ids;
  }
  const std::vector<kernels::DeviceInfo> found = kernels::list_devices();
  const bool needs_all = found.size() > 2 && planned &&
                         !kernels::fit(given.model, {&found.back().memory_bytes, 1}, *planned).fits;
  for (std::size_t i = needs_all ? 1 : found.size() - 1; i < found.size(); ++i) ids.push_back(found[i].id);
  return ids;
}

}  // namespace

Devices::Devices(const KernelOptions& given, const std::optional<kernels::SessionOptions>& planned) {
  for (const std::string& id : choose_devices(given, planned))
    all_.push_back(owned_.emplace_back(kernels::open_device(id, given.threads)).get());
}

kernels::Device& Devices::only() const {
  if (all_.size() != 1) throw BadInput("this takes one device, and --device names {}", all_.size());
  return *all_.front();
}

std::string Devices::description() const {
  std::vector<std::string> each;
  each.reserve(all_.size());
  for (const kernels::Device* device : all_) each.push_back(device->describe().description);
  return join(each, " + ");
}

void Devices::print_answer(Json answer) const {
  answer["device"] = description();
  print_line(dump(answer));
}

// A kernel cannot be asked to stop, and there is nothing to save.
std::function<ExitCode(const std::stop_token&)> action(const KernelOptions& given,
                                                       ExitCode (*work)(const KernelOptions&)) {
  return [&given, work](const std::stop_token& stop) {
    const std::stop_callback end(stop, [] { _exit(kInterrupted); });
    try {
      return work(given);
    } catch (const kernels::Error& refusal) {
      throw BadInput("{}", refusal.what());
    }
  };
}

kernels::CacheType cache_of(const KernelOptions& given) {
  return given.cache == "q8" ? kernels::CacheType::q8 : kernels::CacheType::f16;
}

Flags device_flags(KernelOptions& given) {
  return {flag("--device", given.device,
               "cpu, cpu:avx2, cpu:generic, cuda:N or reference. A model may have several, as cuda:0,cuda:1 "
               "(default: the last of `kernel list`, or all GPUs for a model that needs them)"),
          flag("--threads", given.threads, "On the CPU (default: one for each core)").within(1, 1024),
          flag("--json", given.json, "Print the result as JSON")};
}

Flag model_flag(KernelOptions& given) {
  return flag("--model", given.model, "A GGUF file, or the first part of a split one");
}

Flag cache_flag(KernelOptions& given) {
  return flag("--kv-cache", given.cache, "How keys and values are kept (default: f16)")
      .one_of({"f16", "q8"})
      .needs("--model");
}

Flag count_flag(const char* spelling, std::uint64_t& count, const char* about) {
  return flag(spelling, count, fmt::format("{} (default: {})", about, count)).within(1, 1 << 22);
}

}  // namespace thermite::cli::library
