#include "api/served_models.hpp"

#include <sys/stat.h>

#include <cmath>

#include "api/model_placement.hpp"
#include "api/service.hpp"
#include "base/log.hpp"
#include "http/openai.hpp"

namespace thermite::api {
namespace {

using Turn = campaign::Lending::Turn;

constexpr std::chrono::milliseconds kServingStep{100};
constexpr double kDoubtSeconds = 0.5;
constexpr double kLongestRetrySeconds = 300;
// A process that lived so long had no fault that a restart would meet again.
constexpr double kSoundSeconds = 60;

std::string recipe_of(const ledger::Model& model) {
  struct stat file{};
  stat(model.gguf.c_str(), &file);
  return fmt::format("{} {} {} {} {} {} {} {}", model.gguf, file.st_ino, file.st_mtim.tv_sec, file.st_size,
                     model.device, model.context_tokens, model.conversations, model.kv_cache);
}

}  // namespace

bool ServedModels::Served::has_room(double now) const {
  return turn == Turn::own && now >= doubted_until && !is_stale && process && process->is_ready() &&
         running < count_in(process->report(), "conversations");
}

ServingState ServedModels::Served::state() const {
  if (process && !is_stale) return process->is_ready() ? ServingState::ready : ServingState::loading;
  if (cannot_load) return ServingState::failed;
  return wants_loading || !queue.empty() ? ServingState::waiting : ServingState::unloaded;
}

void ServedModels::ask_for_step() {
  is_step_asked_ = true;
  changed_.notify_all();
}

void ServedModels::follow(const ledger::Ledger& ledger, const std::string& named) {
  const std::vector<ledger::Model> models = ledger.agents.models();
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, served] : served_) served->is_removed = true;
  for (const ledger::Model& model : models) {
    if (!model.is_served() || service_.settings().is_batch) continue;
    Served& served = *served_.try_emplace(model.name, std::make_shared<Served>()).first->second;
    served.model = model;
    served.is_removed = false;
    if (model.name != named && !served.recipe.empty()) continue;
    const std::string recipe = recipe_of(model);
    served.is_stale = std::exchange(served.recipe, recipe) != recipe || served.is_stale || served.cannot_load;
    // A command's own daemon would load every file that was ever tried in its data folder.
    const bool is_wanted = model.name == named || !service_.settings().is_for_one_command;
    served.wants_loading = is_wanted && (served.is_stale || !served.process);
    served.trouble.clear();
    served.cannot_load = false;
    served.retry_seconds = served.failures = 0;
  }
  ask_for_step();
}

bool ServedModels::is_due(const Served& served) const {
  return !served.is_stale && !served.is_removed && (served.wants_loading || !served.queue.empty()) &&
         clock_.seconds() >= served.retry_seconds;
}

void ServedModels::fail(Served& served, const std::string& cause, bool was_loaded) {
  served.trouble = cause;
  served.cannot_load = !was_loaded;
  served.wants_loading = true;
  const double pause = std::min(std::exp2(served.failures++) - (was_loaded ? 1 : 0), kLongestRetrySeconds);
  served.retry_seconds = clock_.seconds() + pause;
  if (was_loaded) ++served.restarts;
  write_log(LogLevel::warning, "the model {} {}: {}; it is loaded again in {}", served.model.name,
            was_loaded ? "stopped" : "cannot be loaded", cause, format_seconds(pause));
}

// Without the lock, since it starts a program.
void ServedModels::place(const std::stop_token& stop) {
  Lock lock(mutex_);
  for (const auto all = served_; const auto& [name, served] : all) {
    if (!served->members.empty() || !is_due(*served)) continue;
    rig::Members taken;
    for (const auto& [other, its] : served_)
      taken.insert(taken.end(), its->members.begin(), its->members.end());
    const ledger::Model model = served->model;
    lock.unlock();
    try {
      rig::Members members = choose_devices(model, service_.rig().devices(), taken, stop);
      lock.lock();
      served->members = std::move(members);
    } catch (const Error& refusal) {
      lock.lock();
      if (!stop.stop_requested()) fail(*served, refusal.what(), false);
    }
  }
}

void ServedModels::watch(Served& served) {
  if (!served.process) return;
  ModelProcess& process = *served.process;
  process.look();
  if (process.is_ready()) {
    served.wants_loading = served.wants_loading && served.is_stale;
    served.cannot_load = false;
    if (process.age_seconds() > kSoundSeconds) served.failures = 0;
  }
  // At rest it speaks only twice a second.
  const auto patience = std::max(static_cast<double>(served.model.silence_seconds), 2.0);
  if (process.silent_seconds() > patience)
    process.stop(fmt::format("it made no progress for {} (silence_seconds)", format_seconds(patience)));
  const bool leaves_gpus = served.turn == Turn::ending && served.running == 0 && process.has_gpus();
  if (served.is_stale || served.is_removed || leaves_gpus) process.stop();
  if (!process.is_gone()) return;
  if (!process.trouble().empty() && !served.is_stale) fail(served, process.trouble(), process.was_ready());
  served.process.reset();
}

void ServedModels::take_turn(Served& served) {
  if ((served.is_stale || served.is_removed) && !served.process) {
    lending_.leave(served.model.name);
    served.turn = Turn::none;
    served.members.clear();
    served.is_stale = false;
    is_step_asked_ = true;
  }
  if (served.members.empty()) return;
  const ModelProcess* process = served.process.get();
  const bool is_working = std::exchange(served.was_used, false) || served.running > 0 ||
                          (process != nullptr && process->is_busy());
  if (is_working) served.used_seconds = clock_.seconds();
  served.turn = lending_.update(served.model.name,
                                {.members = served.members,
                                 .is_waiting = is_due(served),
                                 .is_loading = process != nullptr && !process->was_ready(),
                                 .is_working = is_working,
                                 .is_on_gpus = process != nullptr && process->has_gpus(),
                                 .is_awaited = process != nullptr && process->is_awaited()},
                                clock_.seconds());
  if (served.turn != Turn::own || served.process || !is_due(served)) return;
  try {
    served.process = std::make_shared<ModelProcess>(served.model, service_.rig().devices(), served.members,
                                                    service_.rig().workplace().cache);
  } catch (const Error& failure) {
    fail(served, failure.what(), false);
  }
}

campaign::Scheduler::Asking ServedModels::what_to_ask() const {
  using enum campaign::Scheduler::Asking;
  // A comparison gives way to the next request, so a busy model would leave its GPUs for nothing.
  constexpr double kRestSeconds = 60;
  const auto has_rested = [&](const auto& entry) {
    return clock_.seconds() - entry.second->used_seconds > kRestSeconds;
  };
  if (!service_.may_judge()) return nothing;
  return std::ranges::all_of(served_, has_rested) ? comparisons_too : jobs;
}

void ServedModels::step() {
  service_.write([&](DataFolder&) {
    const std::scoped_lock lock(mutex_);
    const auto has_devices = [](const auto& entry) { return entry.second->turn != Turn::none; };
    if (std::ranges::any_of(served_, has_devices) || (!served_.empty() && !service_.may_judge()))
      service_.scheduler().ask_for_lent_devices(what_to_ask());
    for (const auto& [name, served] : served_) {
      watch(*served);
      take_turn(*served);
    }
    std::erase_if(served_,
                  [](const auto& entry) { return entry.second->is_removed && !entry.second->process; });
    changed_.notify_all();
  });
}

void ServedModels::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      place(stop);
      step();
    } catch (const std::exception& failure) {
      service_.report_failure(failure);
    }
    Lock lock(mutex_);
    const auto is_asked = [&] { return is_step_asked_; };
    served_.empty() ? changed_.wait(lock, stop, is_asked)
                    : changed_.wait_for(lock, stop, kServingStep, is_asked);
    is_step_asked_ = false;
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, served] : served_) {
    served->is_removed = true;
    if (served->process) served->process->stop();
  }
}

// Gives a refusal, or returns with the lock when it is this request's turn.
std::optional<http::Response> ServedModels::await_room(Served& served, const std::string& client, Lock& lock,
                                                       const http::ClientOptions& options) {
  const std::string name = served.model.name;
  if (served.queue.count(client) >= kMostWaiting)
    return http::openai_error(
        429, fmt::format("{} of your requests wait for the model {}, which is the limit", kMostWaiting, name),
        "rate_limit_exceeded");
  const auto ticket = served.queue.add(client);
  const std::shared_ptr<void> leaves(nullptr, [&](void*) {
    if (!lock.owns_lock()) lock.lock();
    served.queue.remove(ticket);
    changed_.notify_all();
  });
  if (served.turn != Turn::own) ask_for_step();
  while (!served.queue.is_next(ticket) || !served.has_room(clock_.seconds())) {
    if (served.is_removed)
      return http::openai_error(503, fmt::format("the model {} is no longer served", name));
    if (served.cannot_load && clock_.seconds() < served.retry_seconds)
      return http::openai_error(503, fmt::format("the model {} cannot be loaded: {}", name, served.trouble));
    if (options.stop.stop_requested()) throw Cancelled();
    changed_.wait_for(lock, kServingStep);
    lock.unlock();
    if (options.on_wait) options.on_wait();
    lock.lock();
  }
  served.queue.note_served(client);
  return std::nullopt;
}

http::Response ServedModels::send(const std::string& model, const std::string& client, http::Request request,
                                  http::ClientOptions options) {
  Lock lock(mutex_);
  if (!served_.contains(model))
    return http::openai_error(404, fmt::format("the model {} is not served", in_quotes(model)),
                              "model_not_found");
  const std::shared_ptr<Served> served = served_.at(model);
  if (std::optional<http::Response> refusal = await_room(*served, client, lock, options))
    return std::move(*refusal);
  const std::shared_ptr<const ModelProcess> process = served->process;
  const std::string recipe = served->recipe;
  ++served->running;
  lock.unlock();
  const std::shared_ptr<void> ends(nullptr, [&](void*) {
    const std::scoped_lock again(mutex_);
    --served->running;
    served->was_used = true;
    changed_.notify_all();
  });
  request.target = "http://localhost" + request.target;
  request.headers = {{"Content-Type", "application/json"}, {"Expect", ""}, {http::kClientHeader, client}};
  options.socket = process->socket();
  options.silence_seconds = 0;  // `watch` ends a process that hangs.
  try {
    return http::send(request, options);
  } catch (const http::Unreachable&) {
    const std::scoped_lock again(mutex_);
    served->doubted_until = clock_.seconds() + kDoubtSeconds;
    if (served->is_removed)
      throw http::Unreachable("the daemon stopped serving the model {} during the reply", model);
    if (served->recipe != recipe)
      throw http::Unreachable("the settings of the model {} changed during the reply; ask again", model);
    throw http::Unreachable("the process of the model {} ended before its reply did; ask again", model);
  }
}

Json ServedModels::describe(const std::string& model) const {
  const std::scoped_lock lock(mutex_);
  if (!served_.contains(model)) return nullptr;
  const Served& served = *served_.at(model);
  const Json report = served.process ? served.process->report() : Json();
  Json shown{{"state", served.state()},
             {"devices",
              served.members.empty() ? Json() : Json(rig::name_of(service_.rig().devices(), served.members))},
             {"has_devices", served.turn == Turn::own || served.turn == Turn::ending},
             {"running", served.running},
             {"queued", served.queue.size()},
             {"restarts", served.restarts},
             {"trouble", served.trouble.empty() ? Json() : Json(served.trouble)}};
  for (const char* name :
       {"processor", "memory_bytes", "conversations", "has_tools", "prefill_tps", "decode_tps"})
    shown[name] = member(report, name);
  return shown;
}

}  // namespace thermite::api
