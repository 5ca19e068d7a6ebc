#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "embedded.hpp"
#include "rig/launchers/runpod.hpp"

namespace thermite::rig {
namespace {

constexpr const char* kImage = "runpod/pytorch:1.0.2-cu1281-torch280-ubuntu2404";
constexpr const char* kCpuFlavor = "cpu5c";
constexpr std::int64_t kDiskGib = 20;
constexpr const char* kPatienceSeconds = "600";
// With no `$` or nested quote, so that it does not matter how RunPod splits it.
constexpr const char* kBootCommand = "sh -c 'printenv THERMITE_BOOT | base64 -d | sh'";

void merge_options(Json& order, const std::string& text) {
  const Json options = parse_object(decode_text(text));
  if (options.is_null()) throw BadInput("options must be a JSON object, which is merged into the pod");
  for (const char* ours : {"name", "args", "startSsh", "startJupyter"}) {
    if (options.contains(ours))
      throw BadInput("options cannot set {}: Thermite names and starts the pod", ours);
  }
  for (const auto& [name, value] : member(options, "env").items()) {
    if (name.starts_with("THERMITE_") && name != "THERMITE_PATIENCE")
      throw BadInput("options cannot set the variable {}", in_quotes(name));
  }
  order.merge_patch(options);
  const Json& ports = list_in(order, "ports");
  if (std::find(ports.begin(), ports.end(), "22/tcp") == ports.end())
    throw BadInput("ports must include 22/tcp");
  const std::string patience = text_in(member(order, "env"), "THERMITE_PATIENCE");
  if (const std::int64_t seconds = parse_integer(patience).value_or(0);
      seconds < 1 || seconds > 86'400 || patience[0] == '0')
    throw BadInput("THERMITE_PATIENCE must be from \"1\" to \"86400\" seconds, in quotes");
}

const Json& find_type(const Json& types, std::string_view id, std::string_view what) {
  std::vector<std::string> ids;
  for (const Json& type : types) {
    if (text_in(type, "id") == id) return type;
    // People write the short name, which the API does not take.
    if (lowered(text_in(type, "name")) == lowered(id))
      throw BadInput("RunPod's id for {} is {}", in_quotes(id), in_quotes(text_in(type, "id")));
    ids.push_back(text_in(type, "id"));
  }
  throw BadInput("RunPod has no {} {}; it has {}", what, in_quotes(id), one_line(join(ids, ", "), 2000));
}

double gpu_price(const Json& order, const Json& catalog) {
  const Json& wanted = member(order, "gpu");
  const Json& type = find_type(list_in(catalog, "gpus"), text_in(wanted, "id"), "GPU");
  const char* cloud = text_in(order, "cloud") == "COMMUNITY" ? "community" : "secure";
  const std::int64_t count = std::max<std::int64_t>(count_in(wanted, "count"), 1);
  const std::int64_t most = member(type, cloud) == true ? count_in(member(type, "maxCount"), cloud) : 0;
  if (count > most)
    throw BadInput("a pod in RunPod's {} cloud has at most {} of {}", cloud, most,
                   in_quotes(text_in(type, "id")));
  return static_cast<double>(count) * number_in(member(type, "price"), cloud);
}

double cpu_price(const Json& order, const Json& catalog) {
  const Json& wanted = member(order, "cpu");
  const Json& type = find_type(list_in(catalog, "cpus"), text_in(wanted, "id"), "CPU flavor");
  const std::int64_t count = count_in(wanted, "vcpuCount");
  const std::int64_t least = count_in(member(type, "vcpu"), "min");
  const std::int64_t most = count_in(member(type, "vcpu"), "max");
  if (count < least || count > most || !std::has_single_bit(static_cast<std::uint64_t>(count)))
    throw BadInput("cpus must be a power of two from {} to {}", least, most);
  return static_cast<double>(count) * number_in(member(type, "price"), "securePerVcpu");
}

}  // namespace

Json pod_order(const Site& site, const std::string& api_url) {
  if (site.gpu_model.empty() == (site.cpus == 0) || (site.gpu_model.empty() && site.gpus != 0))
    throw BadInput(
        "runpod:// needs either gpu_model, such as 'NVIDIA GeForce RTX 4090', or cpus for a pod without "
        "GPUs");
  Json order{{"image", site.image.empty() ? kImage : site.image},
             {"args", kBootCommand},
             {"ports", Json::array({"22/tcp"})},
             // RunPod counts in GB.
             {"disk", ((site.disk_gib != 0 ? site.disk_gib : kDiskGib) * 1074 + 999) / 1000},
             {"env",
              {{"THERMITE_BOOT", to_base64(embedded::runpod_boot())},
               {"THERMITE_PATIENCE", kPatienceSeconds},
               {"THERMITE_RUNPOD_URL", api_url}}}};
  if (site.cpus != 0) {
    order["cpu"] = {{"id", kCpuFlavor}, {"vcpuCount", site.cpus}};
  } else {
    order["gpu"] = {{"id", site.gpu_model}, {"count", std::max<std::int64_t>(site.gpus, 1)}};
  }
  if (!site.options.empty()) merge_options(order, site.options);
  if (order.contains("gpu") == order.contains("cpu")) throw BadInput("a pod has either `gpu` or `cpu`");
  return order;
}

double price_of(const Json& order, RunpodApi& api) {
  const double price = order.contains("gpu") ? gpu_price(order, api.call("GET", "/catalog/gpus"))
                                             : cpu_price(order, api.call("GET", "/catalog/cpus"));
  if (price <= 0) throw Error("RunPod's catalog gives no price for this pod, so no cap could be kept");
  return price;
}

}  // namespace thermite::rig
