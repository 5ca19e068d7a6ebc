#include "cli/own_daemon.hpp"

#include "api/settings.hpp"
#include "cli/commands.hpp"

namespace thermite::cli {

OwnDaemon::OwnDaemon(Options options, const std::stop_token& stop) {
  const fs::path folder = options.data;
  if (is_in_use(folder)) return;
  options.settings["data"] = options.data;
  if (!options.cpus.empty()) options.settings["cpus"] = options.cpus;
  // Its news comes as events.
  if (environment("THERMITE_LOG_LEVEL").empty()) options.settings["log_level"] = "error";
  fs::remove(folder / api::kUrlFile);
  std::packaged_task<void(const std::stop_token&)> task(
      [options](const std::stop_token& done) { serve(options, done); });
  ended_ = task.get_future();
  thread_ = std::jthread(std::move(task));
  while (!fs::exists(folder / api::kUrlFile)) {
    if (ended_.wait_for(std::chrono::milliseconds(10)) == std::future_status::ready) ended_.get();
    if (stop.stop_requested()) throw Cancelled();
  }
}

void OwnDaemon::wait(const std::stop_token& stop) {
  while (sleep_for(1, stop)) {
    if (is_ours() && ended_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      return ended_.get();
  }
}

}  // namespace thermite::cli
