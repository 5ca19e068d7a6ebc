// A stand-in for NVIDIA's management library. To use it, set three variables:
//
//   THERMITE_NVML_LIBRARY   this library: build/tests/libstand_in_nvml.so
//   STAND_IN_NVML           a text file, which every call reads anew. Change it by a rename.
//   THERMITE_DEVICE_ROOT    a folder. As the driver would, this makes the nodes in its dev/, as plain files.
//
// In the file, a `gpu` line starts a GPU, and the lines after it describe that one. All others are optional.
//
//   gpu GPU-aaaa Tesla P100     its UUID and its model
//   memory 16384                in MiB; the default
//   minor 3                     /dev/nvidia3; the default is its index
//   watts 100                   the default, or `none`
//   energy none                 no counter, as on a P100. Otherwise it shows watts times the time since boot
//   process 1                   computes on it; any number of these. Process 1 is always another's
//   throttle 0x40               NVML's reasons: 0x4 is the power cap, which is no trouble, and 0x40 is heat
//   fail 15                     every call about it gives this error: 15 is a lost GPU, 4 a denied one
//   mig                         it is split

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace {

using Wide = unsigned long long;

enum Status : int {
  kSuccess = 0,
  kNotSupported = 3,
  kNotFound = 6,
  kTooSmall = 7,
  kNoDriver = 9,
  kLost = 15
};

struct Gpu {
  std::string uuid;
  std::string model;
  unsigned minor = 0;
  Wide mebibytes = 16384;
  double watts = 100;
  bool has_counter = true;
  bool is_split = false;
  std::vector<unsigned> processes;
  Wide throttle = 0;
  int failure = kSuccess;
};

struct Process {
  unsigned pid;
  Wide bytes;
};

void describe(Gpu& gpu, const std::string& key, const std::string& value) {
  if (key == "memory") gpu.mebibytes = std::stoull(value);
  if (key == "minor") gpu.minor = std::stoul(value);
  if (key == "watts") gpu.watts = value == "none" ? -1 : std::stod(value);
  if (key == "energy") gpu.has_counter = value != "none";
  if (key == "process") gpu.processes.push_back(std::stoul(value));
  if (key == "throttle") gpu.throttle = std::stoull(value, nullptr, 0);
  if (key == "fail") gpu.failure = std::stoi(value);
  if (key == "mig") gpu.is_split = true;
}

std::vector<Gpu> read_gpus() {
  const char* const path = std::getenv("STAND_IN_NVML");
  std::ifstream file(path != nullptr ? path : "");
  std::vector<Gpu> gpus;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string key;
    std::string value;
    words >> key >> value >> std::ws;
    if (key == "gpu") {
      gpus.push_back({.uuid = value, .minor = static_cast<unsigned>(gpus.size())});
      std::getline(words, gpus.back().model);
    } else if (!gpus.empty()) {
      describe(gpus.back(), key, value);
    }
  }
  return gpus;
}

void make_nodes(const std::vector<Gpu>& gpus) {
  const char* const root = std::getenv("THERMITE_DEVICE_ROOT");
  if (root == nullptr || gpus.empty()) return;
  const std::filesystem::path folder = std::filesystem::path(root) / "dev";
  std::filesystem::create_directories(folder);
  std::vector<std::string> names{"nvidiactl", "nvidia-uvm"};
  for (const Gpu& gpu : gpus) names.push_back("nvidia" + std::to_string(gpu.minor));
  for (const std::string& name : names) const std::ofstream node(folder / name, std::ios::app);
}

// A handle is the size of a pointer, and holds the GPU's index.
using Handle = std::uintptr_t;

int answer(Handle device, auto reply) {
  const std::vector<Gpu> gpus = read_gpus();
  if (device >= gpus.size()) return kLost;
  return gpus[device].failure != kSuccess ? gpus[device].failure : reply(gpus[device]);
}

template <typename Value>
int give(Value* place, auto value) {
  *place = static_cast<Value>(value);
  return kSuccess;
}

int give_text(char* place, unsigned size, const std::string& text) {
  std::snprintf(place, size, "%s", text.c_str());
  return text.size() < size ? kSuccess : kTooSmall;
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return std::getenv("STAND_IN_NVML") != nullptr ? kSuccess : kNoDriver; }

const char* nvmlErrorString(int status) { return status == kLost ? "GPU is lost" : "Unknown Error"; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  const std::vector<Gpu> gpus = read_gpus();
  make_nodes(gpus);
  return give(count, gpus.size());
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* device) {
  return answer(index, [&](const Gpu&) { return give(device, index); });
}

int nvmlDeviceGetHandleByUUID(const char* uuid, Handle* device) {
  const std::vector<Gpu> gpus = read_gpus();
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    if (gpus[index].uuid == uuid) return give(device, index);
  }
  return kNotFound;
}

int nvmlDeviceGetUUID(Handle device, char* text, unsigned size) {
  return answer(device, [&](const Gpu& gpu) { return give_text(text, size, gpu.uuid); });
}

int nvmlDeviceGetName(Handle device, char* text, unsigned size) {
  return answer(device, [&](const Gpu& gpu) { return give_text(text, size, gpu.model); });
}

int nvmlDeviceGetMemoryInfo(Handle device, Wide* total) {
  return answer(device, [&](const Gpu& gpu) { return give(total, gpu.mebibytes << 20); });
}

int nvmlDeviceGetMinorNumber(Handle device, unsigned* minor) {
  return answer(device, [&](const Gpu& gpu) { return give(minor, gpu.minor); });
}

// Each sits on the bus of its index, which follows a text of 16 bytes and the domain.
int nvmlDeviceGetPciInfo_v3(Handle device, unsigned* words) {
  return answer(device, [&](const Gpu&) { return give(&words[5], device); });
}

int nvmlDeviceGetMigMode(Handle device, unsigned* now, unsigned* next) {
  return answer(device, [&](const Gpu& gpu) { return give(now, *next = gpu.is_split ? 1 : 0); });
}

int nvmlDeviceGetPowerUsage(Handle device, unsigned* milliwatts) {
  return answer(device, [&](const Gpu& gpu) {
    return gpu.watts < 0 ? kNotSupported : give(milliwatts, 1e3 * gpu.watts);
  });
}

int nvmlDeviceGetTotalEnergyConsumption(Handle device, Wide* millijoules) {
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now().time_since_epoch();
  return answer(device, [&](const Gpu& gpu) {
    return gpu.watts < 0 || !gpu.has_counter ? kNotSupported : give(millijoules, gpu.watts * time.count());
  });
}

// The older of its two names, which all drivers have.
int nvmlDeviceGetCurrentClocksThrottleReasons(Handle device, Wide* reasons) {
  return answer(device, [&](const Gpu& gpu) { return give(reasons, gpu.throttle); });
}

int nvmlDeviceGetComputeRunningProcesses(Handle device, unsigned* count, Process* processes) {
  return answer(device, [&](const Gpu& gpu) {
    const bool fits = gpu.processes.size() <= *count;
    *count = gpu.processes.size();
    for (unsigned i = 0; fits && i < *count; ++i) processes[i] = {gpu.processes[i], 0};
    return fits ? kSuccess : kTooSmall;
  });
}

}  // extern "C"
