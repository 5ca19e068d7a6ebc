#include "judge/job_context.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "embedded.hpp"
#include "judge/toolchain_mounts.hpp"

namespace thermite::judge {
namespace {

using Access = sandbox::Mount::Access;
using From = kit::Metric::From;

std::vector<std::string> environment_for(const kit::PinnedKit& kit) {
  std::vector<std::string> path = kit.toolchain().path;
  path.emplace_back("/usr/local/bin:/usr/bin:/bin");
  std::map<std::string, std::string> variables = kit.toolchain().environment;
  variables["CPATH"] =
      variables.contains("CPATH") ? variables["CPATH"] + ":/thermite/include" : "/thermite/include";
  variables.insert({{"PATH", join(path, ":")},
                    {"HOME", "/tmp"},
                    {"LANG", "C.UTF-8"},
                    {"TZ", "UTC"},
                    {"SOURCE_DATE_EPOCH", "946684800"},
                    {"KIT", "/kit"}});
  for (const auto& [name, value] : kit.manifest().environment) variables[name] = value;
  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) environment.push_back(fmt::format("{}={}", name, value));
  return environment;
}

// Without a checkout, it is for the kit's own commands.
sandbox::Spec kit_spec(const Job& job, const Workplace& workplace, const fs::path& checkout, Access access) {
  const bool for_owner = checkout.empty();
  const bool sees_secrets = for_owner && !is_public(job);
  const kit::Limits& limits = job.kit.manifest().limits;
  sandbox::Spec spec{
      .mounts = {{sees_secrets ? job.kit.full_folder() : job.kit.public_folder(), "/kit"}},
      .hidden = workplace.secrets,
      .working_folder = for_owner ? "/kit" : "/work",
      .environment = environment_for(job.kit),
      .limits = {limits.memory_bytes, limits.disk_bytes, limits.processes, limits.output_bytes}};
  spec.hidden.insert(spec.hidden.end(), {workplace.cache, job.repository});
  std::ranges::copy(job.hidden, std::back_inserter(spec.hidden));
  if (!sees_secrets) std::ranges::copy(job.kit.secrets(), std::back_inserter(spec.hidden));
  for (const kit::PinnedMount& mount : job.kit.mounts()) {
    if (sees_secrets || !mount.declared.is_private) spec.mounts.push_back({mount.source, mount.declared.at});
  }
  if (!for_owner) spec.mounts.push_back({checkout, kit::kCheckoutFolder, access});
  mount_toolchain(job.kit, spec);
  return spec;
}

}  // namespace

void widen_limits(sandbox::Limits& limits) {
  const sandbox::Limits defaults;
  limits.memory_bytes = std::max(limits.memory_bytes, defaults.memory_bytes);
  limits.disk_bytes = std::max(limits.disk_bytes, defaults.disk_bytes);
  limits.processes = std::max(limits.processes, defaults.processes);
  limits.output_bytes = std::max(limits.output_bytes, defaults.output_bytes);
}

sandbox::Spec project_spec(const Job& job, const Workplace& workplace, const fs::path& checkout,
                           const fs::path& scratch) {
  const fs::path harness = scratch / "worker.h";
  if (!fs::exists(harness)) {
    write_file(harness, embedded::worker_harness());
    fs::permissions(harness, fs::perms{0444});
  }
  sandbox::Spec spec = kit_spec(job, workplace, checkout, Access::write);
  spec.mounts.push_back({harness, "/thermite/include/thermite/worker.h"});
  return spec;
}

JobContext::JobContext(const Job& job, const Workplace& workplace, const Controls& controls,
                       Judgement& evidence)
    : job_(job),
      workplace_(workplace),
      controls_(controls),
      evidence_(evidence),
      cpus_(workplace.cpus.empty() ? sandbox::allowed_cpus() : workplace.cpus),
      placement_(sandbox::place(cpus_, kit().measure.cpus)),
      gpus_(kit().measure, workplace.gpus),
      lease_(cpus_, controls, gpus_.all()),
      pin_(placement_.housekeeping),
      watch_(gpus_.all()),
      meter_(cpus_, gpus_.all(), [this](const std::string& trouble) { watch_.note(trouble); }),
      scratch_(workplace.cache),
      repository_(repo::Repository::open(job.repository)),
      forward_stop_(controls.stop, [this] { abort(); }) {
  evidence_.machine = describe_machine(placement_.measuring, gpus_.all());
  evidence_.device =
      gpus_.all().empty() ? "cpu" + sandbox::format_cpus(cpus_) : join(gpus_.each(&hardware::Gpu::name), ",");
  sweep_scratch_folders(workplace.cache);
  job.kit.verify_mounts();
  toolchain_stamp_ = toolchain_fingerprint() + job.kit.toolchain().stamp();
}

JobContext::~JobContext() { add_energy(evidence_.energy, meter_.total()); }

void JobContext::show_device(sandbox::Spec& spec, bool needs_sys) const {
  if ((needs_sys || !gpus_.all().empty()) && fs::exists("/sys")) spec.mounts.push_back({"/sys", "/sys"});
  gpus_.lend(spec);
}

sandbox::Spec JobContext::common_spec(const fs::path& checkout, Access access) const {
  sandbox::Spec spec = kit_spec(job_, workplace_, checkout, access);
  spec.cpus = placement_.housekeeping;
  return spec;
}

sandbox::Spec JobContext::build_spec(const fs::path& checkout) const {
  sandbox::Spec spec = project_spec(job_, workplace_, checkout, scratch());
  spec.cpus = cpus_;
  show_device(spec);
  return spec;
}

sandbox::Spec JobContext::linker_spec(const fs::path& checkout) const {
  sandbox::Spec spec = common_spec(checkout, Access::read);
  spec.cpus = cpus_;
  widen_limits(spec.limits);
  return spec;
}

void JobContext::copy(const fs::path& tree, const fs::path& target, bool as_links) const {
  constexpr double kCopySeconds = 600;
  const Finished copied =
      run_program({"cp", "-a", as_links ? "--link" : "--reflink=auto", "--", tree, target}, {}, kCopySeconds,
                  stop_token());
  if (!copied.ok) throw Error("cannot copy a build: {}", one_line(copied.output));
}

fs::path JobContext::copy_of(const fs::path& tree, const fs::path& parent) const {
  fs::path target = parent / random_hex(8);
  copy(tree, target, false);
  sandbox::hand_to_sandbox(target);
  return target;
}

sandbox::Spec JobContext::run_spec(const fs::path& checkout) const {
  sandbox::Spec spec = common_spec(checkout, kit().measure.writable ? Access::write : Access::read);
  spec.cpus = placement_.measuring;
  show_device(spec);
  spec.watch_closely = kit().has_metric_from(From::memory) || kit().has_metric_from(From::cpu);
  return spec;
}

sandbox::Spec JobContext::owner_spec(std::vector<sandbox::Mount> more) const {
  sandbox::Spec spec = common_spec({}, Access::read);
  std::ranges::move(more, std::back_inserter(spec.mounts));
  spec.environment.insert(spec.environment.end(), {"PRIVATE=/kit/private", "PREPARED=/prepared"});
  widen_limits(spec.limits);
  return spec;
}

sandbox::Spec JobContext::monitor_spec(const fs::path& checkout) const {
  sandbox::Spec spec = common_spec(checkout, Access::read);
  spec.limits = {};
  // It may start while a build runs, which could put a link in the way of a mount point that lies deeper.
  std::erase_if(spec.mounts, [](const sandbox::Mount& mount) {
    return mount.is_nested && mount.target.parent_path() != kit::kCheckoutFolder;
  });
  show_device(spec, true);
  return spec;
}

void JobContext::report(Phase phase, std::string detail) {
  if (std::exchange(phase_, phase) != phase && phase_listener_) phase_listener_(phase);
  if (stop_.stop_requested()) throw Cancelled();
  tell({phase, std::move(detail)});
}

void JobContext::tell(const Progress& progress) const {
  if (controls_.on_progress) controls_.on_progress(progress);
}

void JobContext::await_calm() {
  if (gpus_.all().empty()) return;
  const Stopwatch clock;
  if (watch_.await_calm([this](const std::string& why) { tell({Phase::waiting, why}); }, stop_token()))
    tell({phase_});
  lost_seconds_ += clock.seconds();
}

void JobContext::off_the_clock(const std::function<void()>& work) {
  const Stopwatch clock;
  const double before = lost_seconds_;
  const std::shared_ptr<void> ending(nullptr, [&](void*) { lost_seconds_ = before + clock.seconds(); });
  work();
}

void JobContext::take_undisturbed(const std::function<bool()>& take) {
  // What is left after many voids is no fair sample: the candidate may be what heats the GPU.
  constexpr std::size_t kFreeVoids = 10;
  constexpr std::size_t kKeptForEachVoid = 4;
  if (gpus_.all().empty()) {
    take();
    return;
  }
  for (;;) {
    await_calm();
    const Stopwatch clock;
    const std::vector<Log> logs = evidence_.logs;
    const std::string trouble = take() ? disturbance() : "";
    if (trouble.empty()) break;
    evidence_.logs = logs;
    lost_seconds_ += clock.seconds();
    if (++evidence_.voided_blocks > kFreeVoids + kept_takes_ / kKeptForEachVoid) {
      throw DeviceDisturbed("{}, and {} of samples had to be voided", trouble,
                            count_of(evidence_.voided_blocks, "block"));
    }
    tell({Phase::waiting, trouble + ", so its last samples are taken again"});
    tell({phase_});
  }
  ++kept_takes_;
}

void JobContext::note(const std::string& log_name, const sandbox::Result& result, bool is_held_out) {
  const bool is_building = phase_ == Phase::building || phase_ == Phase::checking;
  (is_building ? evidence_.building_seconds : evidence_.running_seconds) += result.usage.wall_seconds;
  meter_.add_cpu_time(result.usage.cpu_seconds);
  if (result.log.empty()) return;
  const bool is_private = is_held_out || has_run_held_out_cases(job_, evidence_);
  const std::string name = is_private ? log_name + " (held out)" : log_name;
  const auto kept = std::ranges::find(evidence_.logs, name, &Log::name);
  if (kept == evidence_.logs.end()) {
    evidence_.logs.push_back({name, printable(result.log), is_private});
  } else if (!result.ok()) {
    kept->text = printable(result.log);
  }
}

}  // namespace thermite::judge
