#include "judge/device.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <thread>

#include "base/glob.hpp"
#include "base/text.hpp"

namespace thermite::judge {
namespace {

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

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

}  // namespace

DeviceLease::DeviceLease(const sandbox::CpuSet& cpus, const Controls& controls) {
  // Every user can lock a CPU's own folder, and all see the same one. Rising order rules out deadlock.
  for (const int cpu : cpus) {
    fs::path path = fmt::format("/sys/devices/system/cpu/cpu{}", cpu);
    if (!fs::exists(path)) path = fs::temp_directory_path() / fmt::format("thermite-cpu{}.lock", cpu);
    Fd lock = try_lock(path, LockKind::exclusive);
    if (!lock && controls.on_progress) {
      controls.on_progress({Phase::waiting, fmt::format("another Thermite job has CPU {}", cpu)});
    }
    for (; !lock; lock = try_lock(path, LockKind::exclusive)) {
      if (controls.stop.stop_requested()) throw Cancelled();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    locks_.push_back(std::move(lock));
  }
}

void show_gpus(sandbox::Spec& spec) {
  if (fs::exists("/sys")) spec.mounts.push_back({"/sys", "/sys"});
  for (const auto& entry : fs::directory_iterator("/dev")) {
    if (entry.path().filename().native().starts_with("nvidia"))
      spec.mounts.push_back({entry, entry, sandbox::Mount::Access::device});
  }
}

void lend_gpus(sandbox::Spec& spec, std::size_t count) {
  if (count == 0) return;
  show_gpus(spec);
  std::vector<std::string> indices;
  for (const sandbox::Mount& mount : spec.mounts) {
    if (glob_matches("nvidia[0-9]*", mount.source.filename().native()) &&
        mount.access == sandbox::Mount::Access::device && indices.size() < count)
      indices.push_back(std::to_string(indices.size()));
  }
  if (indices.size() < count)
    throw Error("the kit needs {}, and this machine has {}", count_of(count, "NVIDIA GPU"), indices.size());
  // The driver makes it on first use, which it cannot do from a sandbox.
  if (!fs::exists("/dev/nvidia-uvm"))
    throw Error("there is no /dev/nvidia-uvm yet; `thermited kernel list` has the driver make it");
  spec.environment.emplace_back("CUDA_DEVICE_ORDER=PCI_BUS_ID");  // As nvidia-smi counts them.
  spec.environment.push_back("CUDA_VISIBLE_DEVICES=" + join(indices, ","));
}

std::string host_name() { return system_names().nodename; }

std::string describe_machine(const sandbox::CpuSet& measuring) {
  const auto governor =
      try_read(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_governor", measuring.front()));
  return fmt::format("{}: {}, CPU {}{}, Linux {}", host_name(), processor_name(),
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
