#pragma once

// The child process that holds one served model, as the daemon sees it.

#include "base/clock.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/tree.hpp"
#include "ledger/agents.hpp"
#include "rig/devices.hpp"

namespace thermite::api {

// The start of a command for this model's process, and what tells it of the daemon's sandbox.
std::vector<std::string> server_words(const char* command, const ledger::Model& model);
std::vector<std::string> sandbox_words(const fs::path& scratch);

// For one thread at a time, but for `socket`.
class ModelProcess {
 public:
  ModelProcess(const ledger::Model& model, const rig::Devices& devices, const rig::Members& members,
               const fs::path& scratch);

  // Takes in what it has said.
  void look();
  void stop(const std::string& cause = {});

  bool is_ready() const { return child_ && report_.is_object(); }
  bool was_ready() const { return report_.is_object(); }
  // Its memory is free again.
  bool is_gone() const { return !output_; }
  bool has_gpus() const { return gpus_in_use_.has_value(); }
  // Why it ended, unless it was stopped without a cause.
  const std::string& trouble() const { return trouble_; }
  const Json& report() const { return report_; }
  double age_seconds() const { return age_.seconds(); }
  // It holds its CPUs, perhaps for a request whose client has left.
  bool is_busy() const { return output_ && member(state_, "busy") == true; }
  bool is_awaited() const { return member(state_, "awaited") == true; }
  // It speaks after its passes and while it rests, but not while it waits for another process's job.
  double silent_seconds() const { return state_.contains("held_up") ? 0 : silence_.seconds(); }

  std::string socket() const;

 private:
  void take(std::string_view line);

  ScratchFolder folder_;
  Fd folder_fd_;
  std::optional<hardware::GpusInUse> gpus_in_use_;
  Fd output_;
  std::optional<Child> child_;
  std::string unread_;
  std::string last_words_;
  std::string trouble_;
  Json report_;
  Json state_;  // Its last line.
  Stopwatch age_;
  Stopwatch silence_;
};

}  // namespace thermite::api
