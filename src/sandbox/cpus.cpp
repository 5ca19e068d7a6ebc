#include "sandbox/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace thermite::sandbox {
namespace {

bool try_set_cpus(pid_t pid, const CpuSet& cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  return sched_setaffinity(pid, sizeof mask, &mask) == 0;
}

void move_all_threads(const CpuSet& cpus) {
  std::error_code unreadable;
  for (const auto& thread : fs::directory_iterator("/proc/self/task", unreadable))
    try_set_cpus(static_cast<pid_t>(parse_integer(thread.path().filename().native()).value_or(0)), cpus);
}

}  // namespace

CpuSet parse_cpus(std::string_view text) {
  std::set<int> cpus;
  for (const std::string_view range : split(trim(text), ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto first = parse_integer(trim(ends.front()));
    const auto last = parse_integer(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last || *last >= CPU_SETSIZE) {
      throw BadInput("{} is not a list of CPUs such as 2-3,6", in_quotes(text));
    }
    for (auto cpu = *first; cpu <= *last; ++cpu) cpus.insert(static_cast<int>(cpu));
  }
  return {cpus.begin(), cpus.end()};
}

std::string format_cpus(const CpuSet& cpus) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cpus[first])
                                   : fmt::format("{}-{}", cpus[first], cpus[last]));
  }
  return join(ranges, ",");
}

CpuSet allowed_cpus() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) throw_errno("list this process's CPUs");
  CpuSet cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

void set_cpus(pid_t pid, const CpuSet& cpus) {
  if (!try_set_cpus(pid, cpus)) throw_errno("use the CPUs", format_cpus(cpus));
}

CpuSet core_siblings(int cpu) {
  const auto list = try_read(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
  return list ? parse_cpus(*list) : CpuSet{cpu};
}

Placement place(const CpuSet& available, std::size_t measuring, const std::function<CpuSet(int)>& siblings) {
  if (measuring > available.size()) {
    throw Error("the kit measures on {}, and this device has only {}", count_of(measuring, "CPU"),
                available.size());
  }
  Placement placement;
  placement.measuring.assign(available.end() - static_cast<std::ptrdiff_t>(measuring), available.end());
  std::set<int> busy;
  for (const int cpu : placement.measuring) {
    for (const int sibling : siblings(cpu)) busy.insert(sibling);
  }
  std::ranges::copy_if(available, std::back_inserter(placement.housekeeping),
                       [&](int cpu) { return !busy.contains(cpu); });
  if (placement.housekeeping.empty()) placement.housekeeping = {available.front()};
  return placement;
}

CpuSet place_beside(const CpuSet& device, std::size_t measuring) {
  const Placement placement = place(device, std::min(measuring, device.size()));
  CpuSet beside = allowed_cpus();
  for (const int cpu : placement.measuring) {
    for (const int sibling : core_siblings(cpu)) std::erase(beside, sibling);
  }
  return beside.empty() ? placement.housekeeping : beside;
}

ThreadPin::ThreadPin(const CpuSet& cpus) : before_(allowed_cpus()) { set_cpus(0, cpus); }

ThreadPin::~ThreadPin() { try_set_cpus(0, before_); }

ProcessPin::ProcessPin(const CpuSet& cpus) : before_(allowed_cpus()) { move_all_threads(cpus); }

ProcessPin::~ProcessPin() { move_all_threads(before_); }

}  // namespace thermite::sandbox
