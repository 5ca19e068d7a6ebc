#pragma once

// What sessions need of the daemon, and what the parts of one session share.

#include <atomic>
#include <functional>

#include "agents/lanes/lane_scheduler.hpp"
#include "agents/session/transcript.hpp"
#include "http/client.hpp"

namespace thermite::agents {

struct SessionTool {
  std::string name;
  std::string about;
  Json schema;
  // Returns the answer for the agent. What it throws is told to the agent too.
  std::function<std::string(const Json& arguments)> run;
};

// All that one agent may call.
struct Toolbox {
  Id campaign = 0;
  std::string author;
  std::vector<SessionTool> tools;
  std::vector<std::string> operations;  // Of the daemon's, as with an agent's token.
};

struct DaemonAccess {
  judge::Workplace workplace;
  fs::path data;
  // Waits for the data folder, and has it to itself.
  std::function<void(const std::function<void(DataFolder&)>&)> with_data;
  // Blocks until it has the answer.
  std::function<http::Response(const http::Request&, const Toolbox&)> answer_mcp;
  std::function<void(Id campaign, const std::shared_ptr<campaign::Loan>&)> borrow;
  // As http::send, with a path as the target. Only requests of one client share the start of a prompt.
  std::function<http::Response(const std::string& model, const std::string& client, http::Request,
                               http::ClientOptions)>
      ask_served;
};

// For any thread.
class Liveness {
 public:
  void note_sign() { last_sign_ms_ = system_clock().now_ms(); }
  // The agent is alive for as long as this is, since the wait is ours.
  std::shared_ptr<void> while_busy() {
    ++requests_;
    return {nullptr, [this](void*) {
              note_sign();
              --requests_;
            }};
  }
  void wait_for(std::string cause) {
    const std::scoped_lock lock(mutex_);
    waits_for_ = std::move(cause);
  }
  SessionStatus status() const {
    const std::scoped_lock lock(mutex_);
    return {requests_ > 0 ? system_clock().now_ms() : last_sign_ms_.load(), waits_for_};
  }

 private:
  std::atomic<std::int64_t> last_sign_ms_ = system_clock().now_ms();
  std::atomic<int> requests_ = 0;
  mutable std::mutex mutex_;
  std::string waits_for_;
};

struct SessionContext {
  const DaemonAccess& daemon;
  const Order& order;
  fs::path folder;  // The session's own.
  Secrets& secrets;
  Transcript& transcript;
  Liveness& liveness;
  std::stop_token stop;

  Id id() const { return order.session.id; }
  const kit::Manifest& manifest() const { return order.job.kit.manifest(); }
  // As `daemon.with_data`, for an action with a result.
  auto query(const auto& action) const {
    std::invoke_result_t<decltype(action), DataFolder&> result{};
    daemon.with_data([&](DataFolder& data) { result = action(data); });
    return result;
  }
  Session stored_session() const {
    return query([this](DataFolder& data) { return data.ledger().get<Session>(id()); });
  }
  void end(SessionOutcome outcome, const std::string& detail) const {
    daemon.with_data([&](DataFolder& data) { end_session(data, id(), outcome, detail); });
  }
};

// The tools of the session's role. They trim what is overlong, rather than lose the rest of an answer.
Toolbox toolbox_for(const SessionContext& context);

// One agent from start to end, in its sandbox. Every role and every runtime comes this way.
//
//   /work        the champion's files, writable. An auditor has them as /candidate, read-only, so that no CLI
//                takes a file of theirs for its instructions
//   /home/agent  the runtime's settings
//   /thermite    the brief, and sample inputs
//   /kit         the kit without private/, and its public mounts
//   /runtime     the agent's program

// Both say in the report what went wrong.
Report run_agent(const SessionContext& context, const std::function<fs::path()>& own_program);
Report salvage_edits(const SessionContext& context);

}  // namespace thermite::agents
