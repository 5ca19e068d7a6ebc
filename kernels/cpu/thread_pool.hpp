#pragma once

#include <atomic>
#include <cstddef>
#include <thread>
#include <vector>

namespace thermite::kernels {

// A token takes hundreds of steps of a few microseconds each, so idle threads spin for a while before they
// sleep. A step waits only for its tasks, never for a thread that the system has set aside.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t threads);
  ~ThreadPool();

  std::size_t size() const { return helpers_.size() + 1; }

  // Calls work(task, thread) once for each task. The caller is thread 0. `work` must not throw.
  template <class Work>
  void for_each(std::size_t tasks, const Work& work) {
    run(tasks, &work, [](const void* erased, std::size_t task, std::size_t thread) {
      (*static_cast<const Work*>(erased))(task, thread);
    });
  }

 private:
  using Call = void (*)(const void*, std::size_t, std::size_t);

  void run(std::size_t tasks, const void* work, Call call);
  bool take_task(std::size_t thread);
  void help(std::size_t thread);

  // Whoever lowers `unclaimed_` holds a task, and until that is done the step's fields stay as they are.
  alignas(64) std::atomic<std::size_t> unclaimed_ = 0;
  std::size_t tasks_ = 0;
  const void* work_ = nullptr;
  Call call_ = nullptr;
  alignas(64) std::atomic<std::size_t> unfinished_ = 0;
  alignas(64) std::atomic<int> sleepers_ = 0;
  std::atomic<int> alarm_ = 0;
  std::atomic<bool> is_closing_ = false;
  std::vector<std::jthread> helpers_;
};

// Physical cores among the CPUs that this process may use, within its container's quota.
std::size_t usable_cores();

}  // namespace thermite::kernels
