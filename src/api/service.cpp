#include "api/service.hpp"

#include "base/log.hpp"
#include "base/tree.hpp"
#include "campaign/inspection.hpp"

namespace thermite::api {
namespace {

using campaign::Lab;
using campaign::Notice;

constexpr double kUpkeepSeconds = 0.5;
constexpr double kPruneSeconds = 60;

judge::Workplace workplace_for(const Lab& lab, const Settings& settings) {
  judge::Workplace workplace = lab.workplace(settings.cpus);
  workplace.kept_builds = settings.keep_builds;
  return workplace;
}

// Keeps the daemon's other threads off the CPUs that measure, for as long as a job runs.
class QuietRig : public rig::Rig {
 public:
  QuietRig(rig::LocalRig& rig, std::function<void()> on_end) : rig_(rig), on_end_(std::move(on_end)) {}

  std::string name() const override { return rig_.name(); }

  judge::Judgement judge(const judge::Job& job, const judge::Controls& controls) override {
    const sandbox::ProcessPin pin(sandbox::place_beside(rig_.cpus(), job.kit.manifest().measure.cpus));
    const std::shared_ptr<void> ending(nullptr, [this](void*) { on_end_(); });
    return rig_.judge(job, controls);
  }

 private:
  rig::LocalRig& rig_;
  std::function<void()> on_end_;
};

}  // namespace

Service::Service(Settings settings, AnswerLane answer_lane)
    : settings_(std::move(settings)),
      disk_(settings_.data, settings_.min_free_bytes),
      lab_(settings_.data),
      rig_(workplace_for(lab_, settings_)),
      scheduler_(lab_, [this](const Notice& notice) { report(notice); }),
      dispatcher_(
          scheduler_,
          {.on_progress = [this](const auto& subject, const auto& progress) { show(subject, progress); },
           .may_work = [this] { return !disk_.is_low() && !kernel_runner_.is_busy(); },
           .on_change = [this] { announce(); },
           .on_failure = [this](const std::exception& failure) { report_failure(failure); }}),
      agency_(lab_, scheduler_,
              {rig_.workplace(), lab_.folder(), [this](const Change& change) { write(change); },
               [this, answer_lane](const http::Request& request, const agents::Toolbox& toolbox) {
                 return answer_lane(*this, request, toolbox);
               }}) {
  for (const ledger::Campaign& campaign : lab_.ledger().campaigns(0, -1, false))
    scheduler_.add_campaign(campaign.id);
  scheduler_.measure_champions();
  reload_tokens(lab_, true);
}

void Service::run(const std::stop_token& stop) {
  const std::jthread upkeep([this](const std::stop_token& done) { keep_house(done); });
  const std::jthread kernels([this](const std::stop_token& done) { run_kernel_jobs(done); });
  const std::jthread crew([this](const std::stop_token& done) {
    agency_.run({[this] { return disk_trouble(); },
                 [this](const std::exception& failure) { report_failure(failure); }},
                done);
  });
  QuietRig rig(rig_, [this] { show({}, {}); });
  dispatcher_.run({&rig}, campaign::Dispatcher::Until::stopped, stop);
}

void Service::run_kernel_jobs(const std::stop_token& stop) {
  while (sleep_for(kUpkeepSeconds, stop)) {
    try {
      if (!disk_.is_low()) kernel_runner_.run_next(stop);
    } catch (const std::exception& failure) {
      report_failure(failure);
    }
  }
}

const ledger::Ledger& Service::reader() {
  // No thread that reads outlives the service.
  thread_local const ledger::Ledger reader(lab_.folder() / campaign::kLedgerFile,
                                           ledger::Database::Access::read);
  return reader;
}

void Service::write(const Change& change) {
  dispatcher_.intervene([&] {
    change(lab_);
    announce();
  });
}

void Service::steer(const std::function<Id(Lab&)>& change) {
  write([&](Lab& lab) { scheduler_.reconsider(change(lab)); });
}

void Service::reload_tokens(Lab& lab, bool renew_owner) {
  keyring_.load(lab.ledger());  // A revocation holds even if what follows fails.
  if (!renew_owner) return;
  provide_owner_token(lab.ledger(), lab.folder() / kOwnerTokenFile);
  keyring_.load(lab.ledger());
}

bool Service::may_store(const Caller& caller, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return caller.role == kOwner ||
         stored_bytes_.allows(caller.name, uptime_.seconds(), static_cast<double>(bytes));
}

// Every change that someone could wait for has an event.
void Service::announce() try {
  const Id last = lab_.ledger().last_event();
  if (std::exchange(announced_, last) == last) return;
  on_change_();
  agency_.wake();
} catch (const Error& failure) {
  report_failure(failure);
}

void Service::show(const campaign::Case& subject, const judge::Progress& progress) {
  const std::scoped_lock lock(mutex_);
  at_work_ = subject;
  progress_ = fmt::format("{}{}{}", judge::to_string(progress.phase), progress.detail.empty() ? "" : ": ",
                          progress.detail);
}

std::optional<std::string> Service::progress(Id campaign, std::optional<Id> attempt) const {
  const std::scoped_lock lock(mutex_);
  return at_work_.campaign == campaign && at_work_.attempt == attempt ? std::optional(progress_)
                                                                      : std::nullopt;
}

std::string Service::disk_trouble() const {
  if (!disk_.is_low()) return {};
  return fmt::format(
      "the disk is nearly full ({} free, and {} needed), so work is paused until there is room",
      format_bytes(static_cast<double>(disk_.free_bytes())),
      format_bytes(static_cast<double>(disk_.floor_bytes())));
}

void Service::report(const Notice& notice) {
  constexpr auto kKinds =
      std::to_array({"calibrated", "blocked", "judged", "held", "to be retried", "to be judged again"});
  const bool is_trouble = notice.judgement.verdict == judge::Verdict::error;
  write_log(is_trouble ? LogLevel::warning : LogLevel::info, "campaign {}{} {}: {}: {}",
            notice.subject.campaign,
            notice.subject.attempt ? fmt::format(" attempt {}", *notice.subject.attempt) : "",
            kKinds.at(static_cast<std::size_t>(notice.kind)), judge::to_string(notice.judgement.verdict),
            notice.judgement.reason);
}

void Service::report_failure(const std::exception& failure) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(last_failure_, failure.what()) != failure.what())
    write_log(LogLevel::error, "{}; this is tried again", failure.what());
}

void Service::keep_house(const std::stop_token& stop) {
  bool is_known_low = false;
  double next_prune = 0;
  do {
    try {
      disk_.tend_reserve();
      if (uptime_.seconds() >= next_prune) {
        next_prune = uptime_.seconds() + kPruneSeconds;
        prune(stop);
      }
      const std::string trouble = disk_trouble();
      if (trouble.empty() == is_known_low) {
        const std::string news = is_known_low ? "the disk has room again" : trouble;
        is_known_low = !is_known_low;
        log_line(is_known_low ? LogLevel::warning : LogLevel::info, news);
        write([&](Lab& lab) {
          lab.ledger().record(is_known_low ? ledger::kDiskLow : ledger::kDiskRecovered, 0, {},
                              {{"reason", news}});
        });
      }
      dispatcher_.intervene([this] { lab_.catch_up(); });
    } catch (const std::exception& failure) {
      report_failure(failure);
    }
  } while (sleep_for(kUpkeepSeconds, stop));
}

void Service::prune(const std::stop_token& stop) {
  for (const char* folder : {"cache", campaign::kRepositoriesFolder, campaign::kKitsFolder})
    sweep_scratch_folders(lab_.folder() / folder);
  agents::prune_transcripts(lab_.folder(), settings_.keep_logs_seconds, settings_.keep_logs_bytes);
  const auto before_ms =
      lab_.clock().now_ms() - static_cast<std::int64_t>(1000 * settings_.keep_logs_seconds);
  // In short batches, so that nobody waits long, and only so many, so that the disk is soon looked at again.
  bool has_more = true;
  for (int batch = 0; batch < 50 && has_more && sleep_for(0.01, stop); ++batch) {
    dispatcher_.intervene([&] {
      has_more = lab_.ledger().prune_logs(before_ms, static_cast<std::int64_t>(settings_.keep_logs_bytes));
    });
  }
}

}  // namespace thermite::api
