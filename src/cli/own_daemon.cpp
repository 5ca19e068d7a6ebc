#include "cli/own_daemon.hpp"

#include <malloc.h>

#include <csignal>

#include "cli/terminal.hpp"

namespace thermite::cli {

void serve_here(const api::Settings& settings, const std::stop_token& stop,
                const api::OnListening& on_listening) {
  // A log that nobody reads any more is no reason to stop.
  std::signal(SIGPIPE, SIG_IGN);
  // Otherwise glibc raises this after one large request, and keeps such memory for good.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  allow_for_stopping(25);  // Rented machines must be given back.
  api::serve(settings, stop, on_listening);
}

// Not in the log, which holds no secret.
void print_sign_in_link(const std::string& link) {
  if (!link.empty()) say("Dashboard: {}\n  The link works once. `thermited dashboard` prints another.", link);
}

OwnDaemon::OwnDaemon(const fs::path& folder, const Wishes& wishes)
    : address_{.data = folder, .token_file = folder / api::kOwnerTokenFile} {
  const fs::path lock = folder / campaign::kLockFile;
  const fs::path url_file = folder / api::kUrlFile;
  if (fs::exists(url_file) && !try_lock(url_file, LockKind::shared))
    throw Conflict(
        "another `thermited run` or `import` is using {}; wait for it, or start `thermited serve` there",
        folder.native());
  if (fs::exists(lock) && !try_lock(lock, LockKind::shared)) return;
  SettingOptions options{wishes.config, {{"data", folder.native()}, {"listen", wishes.listen}}};
  if (!wishes.cpus.empty()) options.given["cpus"] = wishes.cpus;
  // Its news comes as events.
  if (environment("THERMITE_LOG_LEVEL").empty()) options.given["log_level"] = "error";
  api::Settings settings = read_settings(options);
  settings.is_for_one_command = true;
  if (wishes.is_batch) {
    settings.is_batch = true;
    settings.server = {"127.0.0.1", 0};
    settings.webhooks.clear();
  }
  std::future<std::string> url = url_.get_future();
  std::packaged_task<void(const std::stop_token&)> task([this, settings](const std::stop_token& done) {
    serve_here(settings, done,
               [this](const std::string& address, const std::string&) { url_.set_value(address); });
  });
  ended_ = task.get_future();
  thread_ = std::jthread(std::move(task));
  while (url.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
    if (ended_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) ended_.get();
  }
  address_.url = url.get();
  if (wishes.is_batch && fs::exists(url_file)) batch_lock_ = try_lock(url_file, LockKind::exclusive);
}

void OwnDaemon::wait(const std::stop_token& stop) {
  while (sleep_for(1, stop)) {
    if (is_ours() && ended_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      return ended_.get();
  }
}

}  // namespace thermite::cli
