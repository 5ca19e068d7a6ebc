#include "campaign/dispatcher.hpp"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

namespace thermite::campaign {
namespace {

// How often an idle rig asks again, for work that waits out a pause.
constexpr auto kIdlePause = std::chrono::milliseconds(200);

class Dispatcher {
 public:
  Dispatcher(Scheduler& scheduler, const ProgressListener& on_progress)
      : scheduler_(scheduler), on_progress_(on_progress) {}

  void run(const std::vector<rig::Rig*>& rigs, const std::stop_token& stop) {
    const std::stop_callback forward(stop, [this] { stop_.request_stop(); });
    {
      std::vector<std::jthread> threads;
      threads.reserve(rigs.size());
      for (rig::Rig* rig : rigs) threads.emplace_back([this, rig] { serve(*rig); });
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void serve(rig::Rig& rig) try {
    std::unique_lock lock(mutex_);
    while (!stop_.stop_requested()) {
      if (const std::optional<Assignment> assignment = scheduler_.next(rig.name())) {
        lock.unlock();
        std::optional<judge::Judgement> judgement = judge(rig, *assignment);
        lock.lock();
        judgement ? scheduler_.finish(*assignment, std::move(*judgement)) : scheduler_.abandon(*assignment);
        changed_.notify_all();
      } else if (scheduler_.is_busy()) {
        changed_.wait_for(lock, kIdlePause);
      } else {
        return;
      }
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    stop_.request_stop();
  }

  std::optional<judge::Judgement> judge(rig::Rig& rig, const Assignment& assignment) {
    judge::Phase phase = judge::Phase::waiting;
    const auto on_progress = [&](const judge::Progress& progress) {
      const std::scoped_lock lock(mutex_);
      if (std::exchange(phase, progress.phase) != progress.phase) scheduler_.progress(assignment, phase);
      if (on_progress_) on_progress_(assignment.subject, progress);
    };
    try {
      return rig.judge(assignment.job, {on_progress, stop_.get_token()});
    } catch (const Cancelled&) {
      return std::nullopt;
    }
  }

  Scheduler& scheduler_;
  const ProgressListener& on_progress_;
  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::exception_ptr failure_;
};

}  // namespace

void run_until_idle(Scheduler& scheduler, const std::vector<rig::Rig*>& rigs,
                    const ProgressListener& on_progress, const std::stop_token& stop) {
  Dispatcher(scheduler, on_progress).run(rigs, stop);
}

}  // namespace thermite::campaign
