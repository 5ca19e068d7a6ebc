#include "cpu/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <string>

namespace thermite::kernels {
namespace {

constexpr int kSpinsBeforeYielding = 2000;
constexpr int kSpinsBeforeSleeping = 4000;

void spin(int spins) {
  if (spins >= kSpinsBeforeYielding) return std::this_thread::yield();
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace

ThreadPool::ThreadPool(std::size_t threads) {
  for (std::size_t thread = 1; thread < threads; ++thread) helpers_.emplace_back([=, this] { help(thread); });
}

ThreadPool::~ThreadPool() {
  is_closing_ = true;
  ++alarm_;
  alarm_.notify_all();
}

void ThreadPool::run(std::size_t tasks, const void* work, Call call) {
  if (tasks <= 1 || helpers_.empty()) {
    for (std::size_t task = 0; task < tasks; ++task) call(work, task, 0);
    return;
  }
  tasks_ = tasks;
  work_ = work;
  call_ = call;
  unfinished_.store(tasks, std::memory_order_relaxed);
  unclaimed_ = tasks;
  if (sleepers_ > 0) {
    ++alarm_;
    alarm_.notify_all();
  }
  while (take_task(0)) {
  }
  for (int spins = 0; unfinished_ != 0; spins = std::min(spins + 1, kSpinsBeforeYielding)) spin(spins);
}

bool ThreadPool::take_task(std::size_t thread) {
  for (std::size_t left = unclaimed_; left != 0;) {
    if (unclaimed_.compare_exchange_weak(left, left - 1)) {
      call_(work_, tasks_ - left, thread);
      --unfinished_;
      return true;
    }
  }
  return false;
}

void ThreadPool::help(std::size_t thread) {
  for (int spins = 0; !is_closing_;) {
    if (take_task(thread)) {
      spins = 0;
    } else if (++spins < kSpinsBeforeSleeping) {
      spin(spins);
    } else {
      const int alarm = alarm_;
      ++sleepers_;
      if (unclaimed_ == 0 && !is_closing_) alarm_.wait(alarm);
      --sleepers_;
      spins = 0;
    }
  }
}

std::size_t usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return std::max(1U, std::thread::hardware_concurrency());
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed) == 0) continue;
    std::string siblings = std::to_string(cpu);
    std::ifstream("/sys/devices/system/cpu/cpu" + siblings + "/topology/thread_siblings_list") >> siblings;
    cores.insert(siblings);
  }
  std::size_t quota = 0;
  std::size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period != 0)
    return std::clamp<std::size_t>(quota / period, 1, cores.size());
  return cores.size();
}

}  // namespace thermite::kernels
