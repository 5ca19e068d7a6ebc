#include "judge/device.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <map>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "hardware/driver.hpp"

namespace thermite::judge {
namespace {

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

// Whoever waits for a file's lock holds a reader's lock of another kind on it, which the holder can see.
bool has_waiter(const Fd& file) {
  struct flock range{.l_type = F_WRLCK};
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

Fd await_lock(const fs::path& path, const std::string& name, const Controls& controls) {
  constexpr double kLookSeconds = 0.05;
  const Fd sign = open_file(path, fs::is_directory(path) ? O_RDONLY : O_RDONLY | O_CREAT, 0600);
  // Those who wait already go first.
  Fd lock = has_waiter(sign) ? Fd() : try_lock(path, LockKind::exclusive);
  if (lock) return lock;
  if (controls.on_progress) controls.on_progress({Phase::waiting, "another Thermite job has " + name});
  struct flock range{.l_type = F_RDLCK};
  fcntl(sign.get(), F_OFD_SETLK, &range);
  for (double pause = 2 * kLookSeconds; !lock; pause = kLookSeconds) {
    if (!sleep_for(pause, controls.stop)) throw Cancelled();
    lock = try_lock(path, LockKind::exclusive);
  }
  return lock;
}

fs::path lockable_file_of(const hardware::Gpu& gpu) {
  const hardware::GpuFiles files = hardware::driver_of(gpu).files(gpu);
  const fs::path folder = hardware::system_file("/sys/bus/pci/devices") / files.pci_address;
  return !files.pci_address.empty() && fs::exists(folder) ? folder : hardware::system_file(files.node);
}

}  // namespace

const std::string& processor_name() {
  static const std::string name = [] {
    const std::string info = try_read("/proc/cpuinfo").value_or("");
    for (const std::string_view line : split_lines(info)) {
      if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
    }
    return std::string(system_names().machine);
  }();
  return name;
}

DeviceLease::DeviceLease(const sandbox::CpuSet& cpus, const Controls& controls,
                         const std::vector<hardware::Gpu>& gpus) {
  // Every user can lock a device's own folder, and all see the same one. One order rules out deadlock. GPUs
  // come first, since a served model keeps them and takes its CPUs only now and then.
  std::map<fs::path, std::string> names;
  for (const hardware::Gpu& gpu : gpus) names[lockable_file_of(gpu)] = gpu.name;
  for (const auto& [path, name] : names) locks_.push_back(await_lock(path, name, controls));
  for (const int cpu : cpus) {
    fs::path path = fmt::format("/sys/devices/system/cpu/cpu{}", cpu);
    if (!fs::exists(path)) path = fs::temp_directory_path() / fmt::format("thermite-cpu{}.lock", cpu);
    locks_.push_back(await_lock(path, fmt::format("CPU {}", cpu), controls));
  }
  in_use_.emplace(gpus);
}

bool DeviceLease::is_awaited() const { return std::ranges::any_of(locks_, has_waiter); }

std::string host_name() { return system_names().nodename; }

std::string describe_machine(const sandbox::CpuSet& measuring, const std::vector<hardware::Gpu>& gpus) {
  std::string models;
  for (const hardware::Gpu& gpu : gpus) models += fmt::format("{} ({}), ", gpu.model, gpu.name);
  const auto governor =
      try_read(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_governor", measuring.front()));
  return fmt::format("{}: {}{}, CPU {}{}, Linux {}", host_name(), models, processor_name(),
                     sandbox::format_cpus(measuring), governor ? fmt::format(" ({})", trim(*governor)) : "",
                     system_names().release);
}

std::string toolchain_fingerprint() {
  std::string fingerprint = processor_name();
  for (const char* path : {"/var/lib/dpkg/status", "/usr/bin", "/usr/lib", "/usr/include", "/usr/local/bin",
                           "/usr/local/lib", "/usr/local/include", "/etc/alternatives", "/etc/ld.so.cache"}) {
    if (struct stat info{}; stat(path, &info) == 0) {
      fingerprint += fmt::format(" {}.{}", info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
    }
  }
  return fingerprint;
}

}  // namespace thermite::judge
