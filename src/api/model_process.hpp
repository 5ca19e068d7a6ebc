#pragma once

// The child process that holds one served model, as the daemon sees it.

#include "base/clock.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/tree.hpp"
#include "ledger/agents.hpp"
#include "rig/devices.hpp"

namespace thermite::api {

// These three start a program, and throw BadInput for a file or a device that cannot work.

// Also tries its chat template.
std::int64_t trained_context(const std::string& gguf, const fs::path& scratch);
// Those of its `device`.
rig::Members named_devices(const ledger::Model& model, const rig::Devices& devices);
// Without that setting, the fewest GPUs that hold it, or else CPUs. It takes those of `avoided` last.
rig::Members choose_devices(const ledger::Model& model, const rig::Devices& devices,
                            const rig::Members& avoided, const std::stop_token& stop);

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
  // Since it last showed progress, or had no reason to.
  double silent_seconds() const { return is_held_up_ ? 0 : silence_.seconds(); }
  void excuse_silence() { silence_ = {}; }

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
  bool is_held_up_ = false;  // By another Thermite process that measures.
  Stopwatch age_;
  Stopwatch silence_;
};

}  // namespace thermite::api
