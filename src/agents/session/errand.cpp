#include "agents/session/errand.hpp"

#include <thread>

#include "judge/judge.hpp"

namespace thermite::agents {

judge::Judgement run_errand(const Desk& desk, const judge::Job& job) {
  constexpr std::chrono::milliseconds kGap{120};  // A job that waits for its CPUs looks every 50 ms.
  static std::timed_mutex turn;
  const std::shared_ptr<void> waiting(nullptr, [&](void*) { desk.vitals.wait_for(""); });
  const auto show = [&](const judge::Progress& progress) {
    desk.vitals.wait_for(
        progress.phase == judge::Phase::waiting ? "its measurement waits for the judge's CPUs" : "");
  };
  std::unique_lock lock(turn, std::defer_lock);
  while (!lock.try_lock_for(kGap)) {
    if (desk.stop.stop_requested()) throw Cancelled();
    show({judge::Phase::waiting});
  }
  judge::Judgement judgement = judge::judge(job, desk.office.workplace, {show, desk.stop});
  std::this_thread::sleep_for(kGap);
  return judgement;
}

}  // namespace thermite::agents
