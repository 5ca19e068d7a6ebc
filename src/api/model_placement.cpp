#include "api/model_placement.hpp"

#include <algorithm>

#include "api/model_process.hpp"
#include "api/own_program.hpp"
#include "base/text.hpp"

namespace thermite::api {
namespace {

constexpr double kMostInspectingSeconds = 60;

bool is_nvidia(const rig::Device& device) { return device.gpu && device.gpu->vendor == "nvidia"; }

}  // namespace

std::int64_t trained_context(const std::string& gguf, const fs::path& scratch) {
  const std::vector<std::string> words{"model-server", "inspect", "--gguf=" + gguf};
  return count_in(ask_ourselves(words + sandbox_words(scratch), kMostInspectingSeconds), "context");
}

rig::Members named_devices(const ledger::Model& model, const rig::Devices& devices) {
  rig::Members members;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < devices.size(); ++index) {
    names.push_back(devices[index].name);
    if (model.device == "cpu" && !devices[index].gpu) members = {index};
  }
  if (!members.empty() || model.device.empty()) return members;
  // The name of a set of CPUs may hold a comma.
  for (const std::string_view name : split(model.device, model.device.starts_with("cpu") ? '+' : ',')) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, trim(name)) - names.begin());
    if (index == names.size())
      throw BadInput("this machine has no device {}; it has {}", in_quotes(name), join(names, " and "));
    if (std::ranges::count(members, index) > 0) throw BadInput("device names {} twice", names[index]);
    members.push_back(index);
  }
  const bool are_gpus =
      std::ranges::all_of(members, [&](std::size_t index) { return is_nvidia(devices[index]); });
  if (!are_gpus && (members.size() > 1 || devices[members.front()].gpu))
    throw BadInput("a model runs on one set of CPUs or on NVIDIA's GPUs, and {} is neither",
                   in_quotes(model.device));
  return members;
}

rig::Members choose_devices(const ledger::Model& model, const rig::Devices& devices,
                            const rig::Members& avoided, const std::stop_token& stop) {
  if (!model.device.empty()) return named_devices(model, devices);
  // The last ones first, since jobs take GPUs in groups from the first on.
  rig::Members order;
  for (std::size_t index = devices.size(); index > 0; --index) order.push_back(index - 1);
  std::ranges::stable_partition(order, [&](std::size_t index) {
    return std::ranges::count(avoided, index) == 0 &&
           (!devices[index].gpu || hardware::probe(*devices[index].gpu).trouble.empty());
  });
  rig::Members gpus;
  std::ranges::copy_if(order, std::back_inserter(gpus),
                       [&](std::size_t index) { return is_nvidia(devices[index]); });
  std::vector<std::string> words = server_words("place", model);
  for (const std::size_t index : gpus)
    words.push_back(fmt::format("--gpu-bytes={}", devices[index].gpu->memory_bytes));
  if (!gpus.empty()) gpus.resize(count_in(ask_ourselves(words, kMostInspectingSeconds, stop), "gpus"));
  if (!gpus.empty()) return gpus;
  const auto cpus = std::ranges::find_if(order, [&](std::size_t index) { return !devices[index].gpu; });
  if (cpus == order.end()) throw BadInput("it does not fit this machine's GPUs, and cpu_devices is 0");
  return {*cpus};
}

}  // namespace thermite::api
