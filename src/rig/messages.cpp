#include "rig/messages.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "judge/judgement_json.hpp"

// In the form that the ledger stores.
template <>
struct nlohmann::adl_serializer<std::optional<thermite::judge::Calibration>> {
  static void to_json(json& object, const std::optional<thermite::judge::Calibration>& calibration) {
    if (calibration) object = json::parse(thermite::judge::to_json(*calibration));
  }
  static void from_json(const json& object, std::optional<thermite::judge::Calibration>& calibration) {
    if (!object.is_null()) calibration = thermite::judge::parse_calibration(object.dump());
  }
};

namespace thermite::kit {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, run, timeout_seconds)
}

namespace thermite::judge {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, phase, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, baseline, champion, candidate, purpose, clean_up, is_owners, best,
                                   measured_artifacts, held_gains, calibration, held_out_looks,
                                   sampling_seconds, hidden, wants_reach, command)
}  // namespace thermite::judge

namespace thermite::hardware {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gpu, name, vendor, id, model, memory_bytes)

inline void to_json(Json& object, const GpuState& state) {
  object = {{"trouble", state.trouble}};
  if (state.watts) object["watts"] = *state.watts;
}

inline void from_json(const Json& object, GpuState& state) {
  state.trouble = one_line(text_in(object, "trouble"), 400);
  if (member(object, "watts").is_number()) state.watts = object.at("watts").get<double>();
}

}  // namespace thermite::hardware

namespace thermite::rig {

inline void to_json(Json& object, const Device& device) {
  object = {{"name", device.name}, {"model", device.model}, {"cpus", device.cpus}};
  if (device.gpu) object["gpu"] = *device.gpu;
}

inline void from_json(const Json& object, Device& device) {
  device = {one_line(object.at("name").get<std::string>()), one_line(text_in(object, "model")),
            object.at("cpus")};
  if (object.contains("gpu")) device.gpu = object.at("gpu").get<hardware::Gpu>();
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report::Job, lease, members, progress)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, boot, host, isolation, devices, states, jobs, is_leaving)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ticket::Mount, name, path, sha256)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ticket, lease, members, kit, mounts, repository, commits, toolchain,
                                   toolchain_stamp, job)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Orders, leases, tickets, pause_seconds, with_spare_time)

namespace {

constexpr int kProtocol = 5;
constexpr std::size_t kMostDevices = 256;
constexpr std::size_t kMostReportBytes = kMiB;

template <typename Message>
Message parse(const Json& value, const char* what) try {
  return value.get<Message>();
} catch (const std::exception& failure) {
  throw BadInput("{} cannot be read: {}", what, one_line(failure.what()));
}

}  // namespace

std::string own_version() { return fmt::format("{} (protocol {})", THERMITE_VERSION, kProtocol); }

std::vector<std::string> commits_of(const judge::Job& job) {
  std::vector<std::string> commits{job.champion, job.baseline, job.candidate};
  for (const auto& [metric, commit] : job.best) commits.push_back(commit);
  return commits;
}

Ticket ticket_for(LeaseId lease, const Members& members, const judge::Job& job) {
  Ticket ticket{.lease = lease,
                .members = members,
                .kit = job.kit.hash(),
                .repository = job.repository.filename(),
                .commits = commits_of(job),
                .toolchain = to_text(job.kit.toolchain()),
                .toolchain_stamp = job.kit.toolchain().stamp(),
                .job = job};
  for (const kit::PinnedMount& mount : job.kit.mounts())
    ticket.mounts.push_back({mount.declared.name, mount.source, mount.sha256});
  // A rig may share the daemon's file system.
  std::ranges::copy(job.kit.secrets(), std::back_inserter(ticket.job["hidden"]));
  ticket.job["hidden"].push_back(job.repository.parent_path().parent_path());
  return ticket;
}

judge::Job job_from(const Ticket& ticket, kit::PinnedKit kit, fs::path repository) {
  judge::Job job{std::move(kit), std::move(repository)};
  from_json(ticket.job, job);
  // The same paths may be closed to this machine's user.
  std::erase_if(job.hidden, [](const fs::path& path) {
    std::error_code closed;
    return !fs::exists(path, closed);
  });
  return job;
}

std::string to_text(const Report& report) { return dump(report); }
std::string to_text(const Orders& orders) { return dump(orders); }
std::string to_text(const Devices& devices) { return dump(devices); }

Report parse_report(std::string_view text) {
  if (text.size() > kMostReportBytes) throw BadInput("the report is larger than 1 MiB");
  auto report = parse<Report>(parse_object(text), "the report");
  if (report.devices.empty() || report.devices.size() > kMostDevices ||
      report.states.size() != report.devices.size())
    throw BadInput("a rig has from 1 to {} devices, each with its state", kMostDevices);
  for (Report::Job& job : report.jobs) {
    if (job.members.empty() || std::ranges::max(job.members) >= report.devices.size())
      throw BadInput("the report's job {} names an unknown device", job.lease);
    job.progress.detail = one_line(job.progress.detail);
  }
  report.host = one_line(report.host);
  report.isolation = one_line(report.isolation);
  return report;
}

Orders parse_orders(std::string_view text) {
  return parse<Orders>(parse_object(text), "the daemon's orders");
}

Devices parse_devices(std::string_view text) {
  return text.empty() ? Devices() : parse<Devices>(Json::parse(text, nullptr, false), "a list of devices");
}

}  // namespace thermite::rig
