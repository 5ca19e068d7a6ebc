#include "campaign/dispatcher.hpp"

#include <thread>

namespace thermite::campaign {
namespace {

// How often an idle rig asks again, for work that waits out a pause.
constexpr auto kIdlePause = std::chrono::milliseconds(250);

}  // namespace

void Dispatcher::run(const std::vector<rig::Rig*>& rigs, Until until, const std::stop_token& stop) {
  const std::stop_callback forward(stop, [this] { stop_.request_stop(); });
  {
    std::vector<std::jthread> threads;
    const std::scoped_lock lock(mutex_);
    for (rig::Rig* rig : rigs) {
      if (!scheduler_.floor().rigs().contains(rig->name()))
        scheduler_.floor().add({rig->name(), rig->name(), rig->devices()});
      for (std::size_t device = 0; device < rig->devices().size(); ++device)
        threads.emplace_back([this, rig, device, until] { serve(*rig, device, until); });
    }
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Dispatcher::intervene(const std::function<void()>& change) {
  const std::scoped_lock lock(mutex_);
  change();
  for (Running& job : running_) {
    if (!scheduler_.is_wanted(job.assignment)) job.stop.request_stop();
  }
  changed_.notify_all();
}

bool Dispatcher::try_to(const std::function<void()>& step) try {
  step();
  return true;
} catch (const std::exception& failure) {
  if (!hooks_.on_failure) throw;
  hooks_.on_failure(failure);
  return false;
}

void Dispatcher::pause(Lock& lock) { changed_.wait_for(lock, kIdlePause); }

void Dispatcher::serve(rig::Rig& rig, std::size_t device, Until until) try {
  Lock lock(mutex_);
  while (!stop_.stop_requested()) {
    std::optional<Assignment> assignment;
    if (may_work()) try_to([&] { assignment = scheduler_.next(rig.name(), device); });
    if (hooks_.on_change) hooks_.on_change();
    if (assignment) {
      carry_out(rig, *assignment, lock);
    } else if (until == Until::stopped || scheduler_.is_busy()) {
      pause(lock);
    } else {
      return;
    }
  }
} catch (...) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  stop_.request_stop();
}

void Dispatcher::carry_out(rig::Rig& rig, const Assignment& assignment, Lock& lock) {
  std::stop_source stop;
  const std::stop_callback forward(stop_.get_token(), [&] { stop.request_stop(); });

  const auto on_progress = [&](const judge::Progress& progress) {
    const std::scoped_lock held(mutex_);
    if (hooks_.on_progress) hooks_.on_progress(assignment.subject, progress);
    try_to([&] { scheduler_.progress(assignment, progress); });
  };
  const auto has_spare_time = [&] {
    const std::scoped_lock held(mutex_);
    bool is_spare = false;
    try_to([&] { is_spare = scheduler_.has_spare_time(assignment); });
    return is_spare;
  };
  const auto job = running_.insert(running_.end(), {assignment, stop});
  lock.unlock();
  std::optional<judge::Judgement> judgement;
  try {
    judgement =
        rig.judge(assignment.job, assignment.team.members, {on_progress, stop.get_token(), has_spare_time});
  } catch (const Cancelled&) {
    judgement.reset();
  }
  lock.lock();
  running_.erase(job);
  if (judgement && judgement->verdict == judge::Verdict::error && !may_work()) judgement.reset();
  // A verdict that cannot be stored yet is kept until it can.
  const auto store = [&] {
    judgement ? scheduler_.finish(assignment, *judgement) : scheduler_.abandon(assignment);
  };
  while (!try_to(store) && !stop_.stop_requested()) pause(lock);
  if (hooks_.on_change) hooks_.on_change();
  changed_.notify_all();
}

void run_until_idle(Scheduler& scheduler, const std::vector<rig::Rig*>& rigs,
                    const ProgressListener& on_progress, const std::stop_token& stop) {
  Dispatcher(scheduler, {on_progress}).run(rigs, Dispatcher::Until::idle, stop);
}

}  // namespace thermite::campaign
