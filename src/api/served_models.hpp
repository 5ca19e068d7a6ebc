#pragma once

// Keeps each model that has a GGUF file loaded in a process of its own, and lets requests through to it while
// it has its devices. For any thread.

#include <condition_variable>
#include <mutex>

#include "api/model_process.hpp"
#include "api/turn_queue.hpp"
#include "campaign/lending.hpp"
#include "campaign/scheduler.hpp"
#include "http/client.hpp"

namespace thermite::api {

class Service;

THERMITE_ENUM(ServingState, waiting, loading, ready, unloaded, failed);

class ServedModels {
 public:
  static constexpr std::size_t kMostWaiting = 64;  // Requests of one client for one model.

  ServedModels(Service& service, campaign::DeviceTable& table, const std::string& rig)
      : service_(service), lending_(table, rig) {}

  // Until stopped.
  void run(const std::stop_token& stop);
  // After a change of the models. The one that is named starts afresh if it had failed, or its file has
  // changed.
  void follow(const ledger::Ledger& ledger, const std::string& named = {});

  // As http::send to the model's process, with a path as the target, after any wait for its turn. Only
  // requests of one `client` share the start of a prompt.
  http::Response send(const std::string& model, const std::string& client, http::Request request,
                      http::ClientOptions options);
  // As the shape Serving, or null.
  Json describe(const std::string& model) const;

 private:
  struct Served {
    ledger::Model model;
    std::string recipe;     // All that its process depends on.
    bool is_stale = false;  // Its process must go, since the model has changed or is removed.
    bool is_removed = false;
    rig::Members members;
    campaign::Lending::Turn turn = campaign::Lending::Turn::none;
    std::shared_ptr<ModelProcess> process;
    bool wants_loading = true;  // Even without a request.

    TurnQueue queue;
    std::int64_t running = 0;
    bool was_used = false;  // Since the last step.
    double used_seconds = 0;

    double doubted_until = 0;  // A reply broke off, and the next steps will show whether the process lives.
    std::string trouble;
    bool cannot_load = false;
    int failures = 0;  // In a row.
    double retry_seconds = 0;
    std::int64_t restarts = 0;

    bool has_room(double now) const;
    ServingState state() const;
  };
  using Lock = std::unique_lock<std::mutex>;

  void place(const std::stop_token& stop);
  void step();
  campaign::Scheduler::Asking what_to_ask() const;
  void watch(Served& served);
  void take_turn(Served& served);
  void fail(Served& served, const std::string& cause, bool was_loaded);
  bool is_due(const Served& served) const;
  std::optional<http::Response> await_room(Served& served, const std::string& client, Lock& lock,
                                           const http::ClientOptions& options);
  void ask_for_step();

  Service& service_;
  Stopwatch clock_;

  mutable std::mutex mutex_;  // Guards all below. Within Service::write, it is taken second.
  std::condition_variable_any changed_;
  campaign::Lending lending_;
  std::map<std::string, std::shared_ptr<Served>> served_;
  bool is_step_asked_ = false;
};

}  // namespace thermite::api
