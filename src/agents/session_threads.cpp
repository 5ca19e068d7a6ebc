#include "agents/session_threads.hpp"

#include "base/log.hpp"
#include "base/tree.hpp"

namespace thermite::agents {
namespace {

using std::chrono::milliseconds;

constexpr const char* kSessionsFolder = "sessions";
constexpr milliseconds kTick{500};
constexpr milliseconds kLeastTick{20};

}  // namespace

SessionThreads::SessionThreads(DataFolder& data, campaign::Scheduler& scheduler, DaemonAccess daemon)
    : daemon_(std::move(daemon)), lane_scheduler_(data, scheduler, *this) {
  lane_scheduler_.profile_champions();
  // Only the folders of sessions that a restart cut off are still needed.
  std::set<std::string> open;
  for (const Session& session : data.ledger().agents.open_sessions()) open.insert(std::to_string(session.id));
  std::error_code none_yet;
  for (const auto& entry : fs::directory_iterator(daemon_.data / kSessionsFolder, none_yet)) {
    if (!open.contains(entry.path().filename())) remove_tree(entry);
  }
}

void SessionThreads::run(const Hooks& hooks, const std::stop_token& stop) {
  hooks_ = hooks;
  while (!stop.stop_requested()) {
    try {
      daemon_.with_data([&](DataFolder&) { lane_scheduler_.tick(hooks_.hindrance()); });
    } catch (const std::exception& failure) {
      hooks_.on_failure(failure);
    }
    std::erase_if(threads_, [](const auto& entry) { return entry.second.is_over.load(); });
    std::this_thread::sleep_for(kLeastTick);
    std::unique_lock lock(mutex_);
    wake_signal_.wait_for(lock, stop, kTick, [this] { return is_awake_; });
    is_awake_ = false;
  }
  is_closing_ = true;
  for (auto& [session, thread] : threads_) thread.stop.request_stop();
  threads_.clear();
  try {
    daemon_.with_data([&](DataFolder&) { lane_scheduler_.save_working_time(); });
  } catch (const std::exception& failure) {
    hooks_.on_failure(failure);
  }
}

void SessionThreads::wake() {
  const std::scoped_lock lock(mutex_);
  is_awake_ = true;
  wake_signal_.notify_one();
}

void SessionThreads::stop(Id session) {
  if (threads_.contains(session)) threads_.at(session).stop.request_stop();
}

SessionStatus SessionThreads::status(Id session) const { return threads_.at(session).liveness.status(); }

void SessionThreads::start_thread(const Order& order, bool is_salvage) {
  Thread& thread = threads_[order.session.id];
  thread.thread = std::jthread([this, order, is_salvage, &thread] {
    run_session(order, is_salvage, thread);
    thread.is_over = true;
  });
}

void SessionThreads::run_session(const Order& order, bool is_salvage, Thread& thread) {
  const Id id = order.session.id;
  const fs::path folder = daemon_.data / kSessionsFolder / std::to_string(id);
  Secrets secrets;
  std::optional<Transcript> transcript;
  Report report;
  try {
    fs::create_directories(folder);
    const SessionContext context{daemon_,
                                 order,
                                 folder,
                                 secrets,
                                 transcript.emplace(transcript_file(daemon_.data, id), secrets),
                                 thread.liveness,
                                 thread.stop.get_token()};
    report = is_salvage ? salvage_edits(context) : run_agent(context, [this] { return own_program(); });
  } catch (const std::exception& failure) {
    report.failure = failure.what();
  }
  // A report that cannot be stored yet is kept until it can; after a stop, the next start salvages its
  // folder.
  for (bool is_last_try = false; !is_last_try; std::this_thread::sleep_for(kTick)) {
    is_last_try = is_closing_;
    try {
      finish_session(id, report);
      return remove_tree(folder);
    } catch (const std::exception& failure) {
      hooks_.on_failure(failure);
    }
  }
}

void SessionThreads::finish_session(Id session_id, const Report& report) {
  daemon_.with_data([&](DataFolder& data) {
    if (is_closing_) end_session(data, session_id, SessionOutcome::interrupted, "the daemon was stopped");
    lane_scheduler_.finish(session_id, report);
    const auto session = data.ledger().get<Session>(session_id);
    write_log(LogLevel::info, "campaign {} lane {} session {} ended: {}: {}", session.campaign, session.lane,
              session_id, session.outcome, session.detail);
  });
}

// A copy, since the installed file may be replaced while the daemon runs, or be closed to the sandbox's user.
fs::path SessionThreads::own_program() {
  const std::scoped_lock lock(program_mutex_);
  fs::path copy = daemon_.data / kSessionsFolder / "thermited";
  if (has_program_) return copy;
  fs::copy_file("/proc/self/exe", copy, fs::copy_options::overwrite_existing);
  fs::permissions(copy, fs::perms{0755});
  has_program_ = true;
  return copy;
}

}  // namespace thermite::agents
