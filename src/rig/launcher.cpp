#include "rig/launcher.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "rig/launchers/launchers.hpp"

namespace thermite::rig {

void allow_only(const Site& site, std::initializer_list<std::string_view> fields) {
  const std::map<std::string_view, bool> given{
      {"config", !site.config.empty()}, {"daemon_url", !site.daemon_url.empty()},
      {"image", !site.image.empty()},   {"folder", !site.folder.empty()},
      {"gpus", site.gpus != 0},         {"gpu_model", !site.gpu_model.empty()},
      {"cpus", site.cpus != 0},         {"memory_mib", site.memory_mib != 0},
      {"disk_gib", site.disk_gib != 0}, {"options", !site.options.empty()}};
  for (const auto& [field, is_given] : given) {
    if (is_given && std::ranges::count(fields, field) == 0)
      throw BadInput("{} has no effect with {}", field, in_quotes(site.url));
  }
}

std::unique_ptr<Launcher> make_launcher(const Site& site, const Home& home, const std::stop_token& stop) {
  if (site.url.starts_with("ssh://")) return make_ssh_launcher(site, home, stop);
  if (site.url.starts_with("slurm://")) return make_slurm_launcher(site, home, stop);
  if (site.url.starts_with("kubernetes://")) return make_kubernetes_launcher(site, home, stop);
  if (site.url.starts_with("runpod://")) return make_runpod_launcher(site, home, stop);
  throw BadInput("{} is none of ssh://HOST, slurm://PARTITION, kubernetes://NAMESPACE and runpod://",
                 in_quotes(site.url));
}

}  // namespace thermite::rig
