#include "agents/session/loan_tools.hpp"

#include <algorithm>

#include "agents/session/checkout.hpp"
#include "agents/session/kit_draft.hpp"
#include "base/hash.hpp"
#include "campaign/profiles.hpp"
#include "judge/for_agents.hpp"

namespace thermite::agents {
namespace {

// The device is borrowed between verdicts. The wait is not the session's working time. Throws Cancelled.
judge::Judgement run_on_loan(const SessionContext& context, const judge::Job& job) {
  constexpr std::chrono::milliseconds kLook{50};
  const auto loan = std::make_shared<campaign::Loan>(job);
  std::future<judge::Judgement> answer = loan->answer.get_future();
  const std::shared_ptr<void> ending(nullptr, [&](void*) {
    loan->is_withdrawn = true;
    context.liveness.wait_for("");
  });
  context.daemon.borrow(context.order.session.campaign, loan);
  while (answer.wait_for(kLook) != std::future_status::ready) {
    if (context.stop.stop_requested()) throw Cancelled();
    context.liveness.wait_for(loan->has_device ? "" : "its measurement waits for a device");
  }
  return answer.get();
}

std::string commit_of_checkout(const SessionContext& context) {
  const Changes changes = capture_changes(context, {});
  return changes.work || !changes.forbidden.empty() ? require_work(context, {}).commit
                                                    : context.order.session.base;
}

}  // namespace

std::string profile(const SessionContext& context, const Json& /*given*/) {
  judge::Job job = context.order.job;
  job.candidate = commit_of_checkout(context);
  job.purpose = judge::Purpose::profile;
  const Id campaign = context.order.session.campaign;
  const std::optional<judge::Profile> known = context.query([&](DataFolder& data) {
    return campaign::find_whole_profile(data.ledger(), data.ledger().campaign(campaign), job.candidate);
  });
  if (known) return judge::describe_profile(*known);
  const judge::Judgement judgement = run_on_loan(context, job);
  return judgement.profile ? judge::describe_profile(*judgement.profile)
                           : judge::describe_for_agents(job, judgement);
}

std::string sample_input(const SessionContext& context, const Json& /*given*/) {
  constexpr std::ptrdiff_t kMostFiles = 20;
  const fs::path folder = context.folder / kInputsFolder;
  const std::ptrdiff_t count = std::distance(fs::directory_iterator(folder), {});
  if (count == kMostFiles)
    throw BadInput("a session may have {} inputs, and they are in /thermite/inputs", kMostFiles);
  judge::Job job = context.order.job;
  job.purpose = judge::Purpose::sample;
  const judge::Judgement judgement = run_on_loan(context, job);
  if (!judgement.sample_input) throw BadInput("there is no input to give: {}", judgement.reason);
  const fs::path file = folder / std::to_string(count + 1);
  write_file(file, from_base64(judgement.sample_input->base64).value_or(""));
  fs::permissions(file, fs::perms{0444});
  return judge::describe_sample_input(*judgement.sample_input,
                                      fmt::format("in the file /thermite/inputs/{}", count + 1));
}

std::string measure(const SessionContext& context, const Json& /*given*/) {
  judge::Job job = context.order.job;
  job.candidate = require_work(context, {}).commit;
  job.purpose = context.order.is_repair ? judge::Purpose::repair : judge::Purpose::preview;
  job.sampling_seconds = 1;
  return judge::describe_for_agents(job, run_on_loan(context, job)) +
         "This is unofficial; only `submit` leads to a verdict.";
}

std::string run_on_device(const SessionContext& context, const Json& given) {
  constexpr std::size_t kOutputBytes = 12'000;
  judge::Job job = context.order.job;
  job.candidate = commit_of_checkout(context);
  job.purpose = judge::Purpose::borrow;
  job.command = {text_in(given, "command"), job.kit.manifest().limits.timeout_seconds};
  const judge::Judgement judgement = run_on_loan(context, job);
  if (judgement.verdict != Verdict::finding) return judge::describe_for_agents(job, judgement);
  const auto log = std::ranges::find(judgement.logs, "the command", &judge::Log::name);
  const std::string_view output = log == judgement.logs.end() ? std::string_view() : log->text;
  return fmt::format("On {} {}: {}\n{}", judgement.machine, judgement.device, judgement.reason,
                     output.substr(output.size() - std::min(output.size(), kOutputBytes)));
}

std::string try_kit(const SessionContext& context, const Json& /*given*/) {
  const judge::Job job = job_for_draft(context);
  return judge::describe_for_agents(job, run_on_loan(context, job));
}

}  // namespace thermite::agents
