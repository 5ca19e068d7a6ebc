#pragma once

// What all steps of one job share: the device, scratch space, the evidence so far, and who may see what.
//
//   sandbox   working folder          also sees                              CPUs
//   build     /work, writable         $KIT, public mounts, the job's GPUs    all
//   linker    /work, read-only        $KIT, public mounts                    all
//   run       /work, read-only        $KIT, public mounts, the job's GPUs    measuring
//   owner     /kit, with private/     all mounts, $PREPARED, /sample         housekeeping
//   monitor   /work, read-only        as `run`, and /sys                     housekeeping
//
// In a job that `is_public`, an owner's sandbox has neither private/ nor private mounts.

#include <functional>
#include <string>

#include "base/clock.hpp"
#include "base/tree.hpp"
#include "judge/device.hpp"
#include "judge/energy.hpp"
#include "judge/gpu_watch.hpp"
#include "judge/job.hpp"
#include "repo/repository.hpp"
#include "sandbox/box.hpp"

namespace thermite::judge {

class JobContext {
 public:
  // Takes the device, and keeps the calling thread off the measuring CPUs.
  JobContext(const Job& job, const Workplace& workplace, const Controls& controls, Judgement& evidence);
  JobContext(const JobContext&) = delete;
  JobContext& operator=(const JobContext&) = delete;
  // Adds its energy to the evidence.
  ~JobContext();

  const Job& job() const { return job_; }
  const kit::Manifest& kit() const { return job_.kit.manifest(); }
  const repo::Repository& repository() const { return repository_; }
  const fs::path& cache() const { return workplace_.cache; }
  std::size_t kept_builds() const { return workplace_.kept_builds; }
  const fs::path& scratch() const { return scratch_.path(); }
  // Changes when the machine's or the kit's toolchain does.
  const std::string& toolchain_stamp() const { return toolchain_stamp_; }
  Judgement& evidence() { return evidence_; }
  const LentGpus& gpus() const { return gpus_; }
  EnergyMeter& meter() { return meter_; }

  sandbox::Spec build_spec(const fs::path& checkout) const;
  sandbox::Spec linker_spec(const fs::path& checkout) const;
  // For a kit that is `writable`, `checkout` must be a copy.
  sandbox::Spec run_spec(const fs::path& checkout) const;
  sandbox::Spec owner_spec(std::vector<sandbox::Mount> more) const;
  sandbox::Spec monitor_spec(const fs::path& checkout) const;

  // A new copy beneath `parent`, with the same times, that a sandbox may change.
  fs::path copy_of(const fs::path& tree, const fs::path& parent) const;
  // With `as_links` it shares the tree's files, which may therefore only be replaced.
  void copy(const fs::path& tree, const fs::path& target, bool as_links) const;

  // Stopped by the caller, or by `abort` from any thread.
  std::stop_token stop_token() const { return stop_.get_token(); }
  void abort() { stop_.request_stop(); }

  bool has_spare_time() const { return controls_.has_spare_time && controls_.has_spare_time(); }
  void report(Phase phase, std::string detail = {});
  void on_new_phase(std::function<void(Phase)> listener) { phase_listener_ = std::move(listener); }
  // Counts a command's time as not our overhead, and keeps its log if it is the first or has failed.
  void note(const std::string& log_name, const sandbox::Result& result, bool is_held_out = false);

  // These three are for when nothing of the job's runs on its GPUs. See GpuWatch.
  void await_calm();
  std::string disturbance() { return watch_.disturbance(); }
  // Repeats `take` until nothing disturbed it, or until it returns false to say that this would not matter.
  void take_undisturbed(const std::function<bool()>& take);
  // For work in the midst of measuring that no budget should pay for.
  void off_the_clock(const std::function<void()>& work);
  // In that, in waiting for calm, and in takes that were voided.
  double lost_seconds() const { return lost_seconds_; }

 private:
  sandbox::Spec common_spec(const fs::path& checkout, sandbox::Mount::Access access) const;
  void show_device(sandbox::Spec& spec, bool needs_sys = false) const;
  void tell(const Progress& progress) const;

  const Job& job_;
  const Workplace& workplace_;
  const Controls& controls_;
  Judgement& evidence_;
  sandbox::CpuSet cpus_;
  sandbox::Placement placement_;
  LentGpus gpus_;
  DeviceLease lease_;
  sandbox::ThreadPin pin_;
  GpuWatch watch_;
  EnergyMeter meter_;
  ScratchFolder scratch_;
  repo::Repository repository_;
  std::string toolchain_stamp_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_stop_;
  Phase phase_ = Phase::waiting;
  std::function<void(Phase)> phase_listener_;
  std::size_t kept_takes_ = 0;
  double lost_seconds_ = 0;
};

// Stands still while the device is disturbed, so that a proposal's budget does not pay for that.
class CalmStopwatch {
 public:
  explicit CalmStopwatch(const JobContext& context) : context_(context) {}
  double seconds() const { return clock_.seconds() - (context_.lost_seconds() - lost_before_); }

 private:
  const JobContext& context_;
  double lost_before_ = context_.lost_seconds();
  Stopwatch clock_;
};

// From then on, all that the job shows could spell out a case. A held-out goal shows only pass or fail.
inline bool has_run_held_out_cases(const Job& job, const Judgement& evidence) {
  return evidence.looked_at_held_out && !job.kit.held_out().empty();
}

// Tight limits are meant for the candidate, not for an interpreter that makes its input, or for a linker.
void widen_limits(sandbox::Limits& limits);

// What a build sees, and so what an agent needs to build as the judge does.
sandbox::Spec project_spec(const Job& job, const Workplace& workplace, const fs::path& checkout,
                           const fs::path& scratch);

// A failure while the GPU was disturbed says nothing of the code: another program may have taken its memory.

// Takes the device, and does `work` once its GPUs are calm.
void in_context(const Job& job, const Workplace& workplace, const Controls& controls, Judgement& evidence,
                const std::function<void(JobContext&)>& work);

// Starts `job` afresh if it failed while its device was disturbed. In the end, throws DeviceDisturbed.
void repeat_if_disturbed(const Controls& controls, Judgement& evidence, const std::function<void()>& job);

}  // namespace thermite::judge
