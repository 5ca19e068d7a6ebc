#include "api/service.hpp"

#include <malloc.h>

#include "api/call.hpp"
#include "base/log.hpp"
#include "base/tree.hpp"
#include "campaign/machines.hpp"
#include "repo/packs.hpp"
#include "sandbox/spec.hpp"

namespace thermite::api {
namespace {

using campaign::Notice;

constexpr double kUpkeepSeconds = 0.5;
constexpr double kPruneSeconds = 60;

judge::Workplace workplace_for(const DataFolder& data, const Settings& settings) {
  judge::Workplace workplace = data.workplace(settings.cpus);
  workplace.kept_builds = settings.keep_builds;
  return workplace;
}

// Keeps the daemon's other threads off the CPUs that measure: with one device while a job runs, and with
// several at all times.
class QuietRig : public rig::Rig {
 public:
  explicit QuietRig(rig::LocalRig& rig) : rig_(rig) {
    if (rig.devices().size() > 1) always_.emplace(rig::spare_cpus(rig.devices()));
  }

  std::string name() const override { return rig_.name(); }
  const rig::Devices& devices() const override { return rig_.devices(); }

  judge::Judgement judge(const judge::Job& job, const rig::Members& members,
                         const judge::Controls& controls) override {
    std::optional<sandbox::ProcessPin> pin;
    if (!always_) pin.emplace(sandbox::place_beside(rig_.cpus(), job.kit.manifest().measure.cpus));
    return rig_.judge(job, members, controls);
  }

 private:
  rig::LocalRig& rig_;
  std::optional<sandbox::ProcessPin> always_;
};

}  // namespace

Service::Service(Settings settings, AnswerLane answer_lane)
    : settings_(std::move(settings)),
      disk_(settings_.data, settings_.min_free_bytes),
      data_(settings_.data),
      rig_(workplace_for(data_, settings_), settings_.cpu_devices),
      scheduler_(data_, [this](const Notice& notice) { report(notice); }),
      fleet_(data_, scheduler_, settings_.lease_seconds),
      dispatcher_(scheduler_,
                  {.may_work = [this] { return may_judge(); },
                   .on_change = [this] { announce(); },
                   .on_failure = [this](const std::exception& failure) { report_failure(failure); }}),
      session_threads_(data_, scheduler_,
                       {rig_.workplace(), data_.folder(), [this](const Change& change) { write(change); },
                        [this, answer_lane](const http::Request& request, const agents::Toolbox& toolbox) {
                          return answer_lane(*this, request, toolbox);
                        },
                        [this](Id campaign, const std::shared_ptr<campaign::Loan>& loan) {
                          write([&](DataFolder&) { scheduler_.lend(campaign, loan); });
                        },
                        std::bind_front(&ServedModels::send, &served_models_)}) {
  for (const ledger::Campaign& campaign : data_.ledger().campaigns.list(0, -1, false))
    scheduler_.add_campaign(campaign.id);
  scheduler_.measure_champions();
  settings_.is_batch ? session_threads_.keep_agents_waiting() : scheduler_.expect_rigs();
  campaign::add_own_machine(data_, rig_.name(), rig_.devices());
  scheduler_.device_table().add(
      {rig_.name(), rig_.name(), rig_.devices(), rig_.name(), name_of(sandbox::isolation())});
  fleet_.tick();
  reload_tokens(data_, true);
  served_models_.follow(data_.ledger());
}

void Service::run(const std::stop_token& stop) {
  QuietRig rig(rig_);
  const std::jthread upkeep([this](const std::stop_token& done) { keep_house(done); });
  const std::jthread packing([this](const std::stop_token& done) {
    if (sleep_for(kPruneSeconds, done)) repeat(kPruneSeconds, done, [&] { pack_repositories(done); });
  });
  const std::jthread kernels([this](const std::stop_token& done) {
    repeat(kUpkeepSeconds, done, [&] {
      if (!disk_.is_low() && !settings_.is_batch) kernel_runner_.run_next(done);
    });
  });
  const std::jthread models([this](const std::stop_token& done) { served_models_.run(done); });
  const std::jthread lane_scheduler([this](const std::stop_token& done) {
    session_threads_.run({[this] { return disk_trouble(); },
                          [this](const std::exception& failure) { report_failure(failure); }},
                         done);
  });
  const std::jthread machines([this](const std::stop_token& done) {
    if (!settings_.is_batch) machines_.run(done);
  });
  dispatcher_.run({&rig}, stop);
}

void Service::repeat(double pause_seconds, const std::stop_token& stop, const std::function<void()>& step) {
  do {
    try {
      step();
    } catch (const std::exception& failure) {
      report_failure(failure, pause_seconds);
    }
  } while (sleep_for(pause_seconds, stop));
}

const ledger::Ledger& Service::reader() {
  // No thread that reads outlives the service.
  thread_local const ledger::Ledger reader(data_.folder() / campaign::kLedgerFile,
                                           ledger::Database::Access::read);
  return reader;
}

void Service::write(const Change& change) {
  dispatcher_.intervene([&] {
    change(data_);
    announce();
  });
}

void Service::steer(const std::function<Id(DataFolder&)>& change) {
  write([&](DataFolder& data) { scheduler_.reconsider(change(data)); });
}

void Service::reload_tokens(DataFolder& data, bool renew_owner) {
  keyring_.load(data.ledger());  // A revocation holds even if what follows fails.
  if (!renew_owner) return;
  provide_owner_token(data.ledger(), data.folder() / kOwnerTokenFile);
  keyring_.load(data.ledger());
}

void Service::charge_for_storing(const Caller& caller, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (caller.role != kOwner &&
      !stored_bytes_.allows(caller.name, uptime_.seconds(), static_cast<double>(bytes)))
    throw Problem(429, "a token may store {} a day", format_bytes(kBytesADay));
}

// Every change that someone could wait for has an event.
void Service::announce() try {
  const Id last = data_.ledger().last_event();
  if (std::exchange(announced_, last) == last) return;
  on_change_();
  session_threads_.wake();
} catch (const std::exception& failure) {
  report_failure(failure);
}

std::string Service::disk_trouble() const {
  if (!disk_.is_low()) return {};
  return fmt::format(
      "the disk is nearly full ({} free, and {} needed), so work is paused until there is room",
      format_bytes(static_cast<double>(disk_.free_bytes())),
      format_bytes(static_cast<double>(disk_.floor_bytes())));
}

void Service::report(const Notice& notice) {
  constexpr auto kKinds = std::to_array({"calibrated", "blocked", "judged", "held", "to be retried",
                                         "to be judged again", "left to other devices, or to later"});
  const bool is_trouble = notice.judgement.verdict == Verdict::error;
  write_log(is_trouble ? LogLevel::warning : LogLevel::info, "campaign {}{} {}: {}: {}",
            notice.subject.campaign,
            notice.subject.attempt ? fmt::format(" attempt {}", *notice.subject.attempt) : "",
            kKinds.at(static_cast<std::size_t>(notice.kind)), name_of(notice.judgement.verdict),
            notice.judgement.reason);
}

void Service::report_failure(const std::exception& failure, double retry_seconds) {
  constexpr double kLateSeconds = 3;
  const std::scoped_lock lock(mutex_);
  const double now = uptime_.seconds();
  std::erase_if(failures_, [&](const auto& entry) { return entry.second < now; });
  if (failures_.insert_or_assign(failure.what(), now + retry_seconds + kLateSeconds).second)
    write_log(LogLevel::error, "{}; this is tried again", failure.what());
}

std::vector<std::string> Service::failures() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> recent;
  for (const auto& [what, until] : failures_) {
    if (until >= uptime_.seconds()) recent.push_back(what);
  }
  return recent;
}

void Service::keep_house(const std::stop_token& stop) {
  bool is_logged_low = false;
  bool is_recorded_low = false;
  double next_prune = 0;
  repeat(kUpkeepSeconds, stop, [&] {
    disk_.tend_reserve();
    loans_.drop_abandoned();
    if (uptime_.seconds() >= next_prune) {
      next_prune = uptime_.seconds() + kPruneSeconds;
      prune(stop);
      malloc_trim(0);  // Otherwise each thread's arena keeps the most that it ever held.
    }
    const std::string trouble = disk_trouble();
    const bool is_low = !trouble.empty();
    const std::string news = is_low ? trouble : "the disk has room again";
    if (std::exchange(is_logged_low, is_low) != is_low)
      log_line(is_low ? LogLevel::warning : LogLevel::info, news);
    write([&](DataFolder& data) {
      data.catch_up();
      if (is_recorded_low != is_low)
        data.ledger().record(is_low ? ledger::kDiskLow : ledger::kDiskRecovered, 0, {}, {{"reason", news}});
      is_recorded_low = is_low;
    });
  });
}

void Service::prune(const std::stop_token& stop) {
  for (const char* folder : {"cache", campaign::kRepositoriesFolder, campaign::kKitsFolder})
    sweep_scratch_folders(data_.folder() / folder);
  agents::prune_transcripts(data_.folder(), settings_.keep_logs_seconds, settings_.keep_logs_bytes);
  const auto before_ms =
      data_.clock().now_ms() - static_cast<std::int64_t>(1000 * settings_.keep_logs_seconds);
  // In short batches, so that nobody waits long, and only so many, so that the disk is soon looked at again.
  bool has_more = true;
  for (int batch = 0; batch < 50 && has_more && sleep_for(0.01, stop); ++batch) {
    dispatcher_.intervene([&] {
      has_more =
          data_.ledger().rulings.prune_logs(before_ms, static_cast<std::int64_t>(settings_.keep_logs_bytes));
    });
  }
}

void Service::pack_repositories(const std::stop_token& stop) {
  for (const ledger::Campaign& campaign : reader().campaigns.list()) {
    if (stop.stop_requested() || disk_.is_low()) return;
    try {
      const fs::path repository = data_.folder() / campaign::kRepositoriesFolder / campaign.repository;
      if (fs::is_directory(repository / "objects")) repo::pack_loose_objects(repository);
    } catch (const std::exception& failure) {
      report_failure(Error("campaign {}: {}", campaign.id, failure.what()), kPruneSeconds);
    }
  }
}

}  // namespace thermite::api
