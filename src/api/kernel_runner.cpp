#include "api/kernel_runner.hpp"

#include "api/own_program.hpp"
#include "api/service.hpp"
#include "base/text.hpp"
#include "judge/device.hpp"

namespace thermite::api {
namespace {

constexpr double kMostJobSeconds = 2 * 3600;
constexpr double kMostListingSeconds = 60;

// With an equals sign, a value that starts with a dash stays a value.
std::vector<std::string> words_for(const ledger::KernelJob& job) {
  std::vector<std::string> words{"infer"};
  if (job.kind != ledger::KernelJobKind::generate)
    words = {"kernel", job.kind == ledger::KernelJobKind::check ? "check" : "bench"};
  words.push_back("--device=" + job.device);
  if (!job.kernel.empty()) words.push_back("--kernel=" + job.kernel);
  if (!job.model.empty())
    words.insert(words.end(), {"--model=" + job.model, fmt::format("--tokens={}", job.tokens)});
  if (job.kind == ledger::KernelJobKind::generate)
    words.insert(words.end(), {"--prompt=" + job.prompt, fmt::format("--drafts={}", job.drafts)});
  return words;
}

}  // namespace

Json KernelRunner::offer() {
  const std::scoped_lock lock(offer_mutex_);
  const sandbox::ThreadPin pin(service_.cpus());
  if (offer_.is_null()) offer_ = ask_ourselves({"kernel", "list"}, kMostListingSeconds);
  return offer_;
}

void KernelRunner::interrupt(ledger::Id job) {
  const std::scoped_lock lock(mutex_);
  if (job == current_) interruption_.request_stop();
}

void KernelRunner::perform(ledger::KernelJob& job, const std::stop_token& stop) try {
  const judge::DeviceLease lease(service_.cpus(), {.stop = stop});
  service_.write([&](DataFolder& data) {
    if (data.ledger().get<ledger::KernelJob>(job.id).ended_ms != 0) throw Cancelled();
    job.state = ledger::KernelJobState::running;
    job.machine = judge::host_name();
    data.ledger().machines.save_kernel_job(job, "thermite");
  });
  const sandbox::ThreadPin pin(service_.cpus());
  const Json result = ask_ourselves(words_for(job), kMostJobSeconds, stop);
  job.result = dump(result);
  std::vector<std::string> wrong;
  for (const Json& check : list_in(result, "checks")) {
    if (check["passed"] != true) wrong.push_back(check["kernel"]);
  }
  if (!wrong.empty()) throw Error("beyond its bound: {}", join(wrong, ", "));
  job.state = ledger::KernelJobState::done;
} catch (const Cancelled&) {
  job.state = ledger::KernelJobState::queued;
} catch (const std::exception& failure) {
  job.state = ledger::KernelJobState::failed;
  job.reason = failure.what();
}

void KernelRunner::run_next(const std::stop_token& stop) {
  std::vector<ledger::KernelJob> open = service_.reader().machines.open_kernel_jobs(1);
  if (open.empty()) return;
  ledger::KernelJob& job = open.front();
  std::stop_source ending;
  const std::stop_callback with_daemon(stop, [&] { ending.request_stop(); });
  {
    const std::scoped_lock lock(mutex_);
    current_ = job.id;
    interruption_ = ending;
  }
  is_busy_ = true;
  perform(job, ending.get_token());
  is_busy_ = false;
  service_.write([&](DataFolder& data) {
    if (data.ledger().get<ledger::KernelJob>(job.id).ended_ms != 0) return;  // It was cancelled.
    if (job.state != ledger::KernelJobState::queued) job.ended_ms = data.clock().now_ms();
    data.ledger().machines.save_kernel_job(job, "thermite");
  });
}

}  // namespace thermite::api
