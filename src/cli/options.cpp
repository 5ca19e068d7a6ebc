#include "cli/options.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "repo/patch.hpp"

namespace thermite::cli {
namespace {

fs::path default_cache() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache != nullptr && fs::path(cache).is_absolute()) return fs::path(cache) / "thermite";
  if (home != nullptr && access(home, W_OK) == 0) return fs::path(home) / ".cache/thermite";
  return fs::temp_directory_path() / fmt::format("thermite-cache-{}", geteuid());
}

}  // namespace

sandbox::CpuSet chosen_cpus(const Options& options) {
  if (options.cpus.empty()) return {};
  sandbox::CpuSet cpus = sandbox::parse_cpus(options.cpus);
  if (!std::ranges::includes(sandbox::allowed_cpus(), cpus)) {
    throw BadInput("--cpus {}: this process may use only {}", options.cpus,
                   sandbox::format_cpus(sandbox::allowed_cpus()));
  }
  return cpus;
}

judge::Workplace loose_workplace(const Options& options) {
  const fs::path cache = fs::absolute(options.cache.empty() ? default_cache() : fs::path(options.cache));
  make_private_folder(cache);
  return {cache, chosen_cpus(options)};
}

std::string read_patch(const std::string& path) try {
  return path == "-" ? read_up_to(STDIN_FILENO, repo::kMaxPatchBytes + 1)
                     : read_file(path, repo::kMaxPatchBytes + 1);
} catch (const Error& unreadable) {
  throw BadInput("{}", unreadable.what());
}

}  // namespace thermite::cli
