#include <algorithm>

#include "api/operations/table.hpp"
#include "api/views.hpp"
#include "base/text.hpp"

namespace thermite::api {
namespace {

using ledger::KernelJob;

constexpr std::int64_t kMostOpenJobs = 100;

void check_request(const Call& call, const KernelJob& job) {
  const bool generates = job.kind == ledger::KernelJobKind::generate;
  const auto refuse_unless = [&](const char* name, bool has_effect, const char* with) {
    if (call.has(name) && !has_effect) throw BadInput("{} is only for {}", name, with);
  };
  refuse_unless("kernel", job.model.empty() && !generates, "a check, or a benchmark without a model");
  refuse_unless("model", job.kind != ledger::KernelJobKind::check, "a benchmark, or to generate");
  refuse_unless("tokens", !job.model.empty(), "a job with a model");
  refuse_unless("prompt", generates, "generating");
  refuse_unless("drafts", generates, "generating");
  if (generates && (job.model.empty() || job.prompt.empty()))
    throw BadInput("to generate, give a model and a prompt");
  if (std::error_code ignored; !job.model.empty() && !fs::is_regular_file(job.model, ignored))
    throw BadInput("the model {} is no file on the daemon's machine", in_quotes(job.model));

  const Json offer = call.service.kernel_runner().offer();
  std::vector<std::string> devices;
  for (const Json& device : offer["devices"]) devices.push_back(device["id"]);
  if (std::ranges::count(devices, job.device) == 0)
    throw BadInput("there is no device {}; there is {}", in_quotes(job.device), join(devices, ", "));
  if (std::ranges::none_of(offer["kernels"], [&](const Json& kernel) {
        return text_in(kernel, "name").starts_with(job.kernel);
      }))
    throw BadInput("no kernel's name starts with {}", in_quotes(job.kernel));
}

Result queue(Call& call) {
  call.require_room();
  KernelJob job{.kind = *call.choice<ledger::KernelJobKind>("kind"),
                .device = call.text("device"),
                .kernel = call.text("kernel"),
                .model = call.text("model"),
                .prompt = call.text("prompt"),
                .author = call.caller.name};
  call.update("tokens", job.tokens);
  call.update("drafts", job.drafts);
  if (!job.model.empty() && !job.model.starts_with('/')) job.model = kit::resolve_path(".", job.model);
  check_request(call, job);
  return write_and_show<KernelJob>(call, [&](DataFolder& data) {
    if (std::ssize(data.ledger().machines.open_kernel_jobs(kMostOpenJobs)) == kMostOpenJobs)
      throw Conflict("{} kernel jobs are waiting; cancel one, or wait", kMostOpenJobs);
    job.created_ms = data.clock().now_ms();
    return data.ledger().machines.save_kernel_job(job, call.caller.name);
  });
}

Result list_jobs(Call& call) {
  return page_of(call, call.ledger().machines.kernel_jobs(call.cursor(), call.integer("limit") + 1));
}

Result cancel_job(Call& call) {
  call.service.write([&](DataFolder& data) {
    KernelJob job = data.ledger().get<KernelJob>(call.integer("job"));
    if (job.ended_ms != 0) throw Conflict("kernel job {} is {} already", job.id, job.state);
    job.state = ledger::KernelJobState::cancelled;
    job.ended_ms = data.clock().now_ms();
    data.ledger().machines.save_kernel_job(job, call.caller.name);
  });
  call.service.kernel_runner().interrupt(call.integer("job"));
  return show<KernelJob>(call, call.integer("job"));
}

}  // namespace

std::vector<Operation> kernel_operations() {
  return {
      Entry("list_kernels", "GET /api/v1/kernels", "kernel-job options")
          .about("List the kernel library's kernels, and the devices that can run them")
          .open_to(kPeople)
          .on(Threads::slow)
          .gives("Kernels", [](Call& call) { return Result{call.service.kernel_runner().offer()}; }),
      Entry("queue_kernel_job", "POST /api/v1/kernel-jobs", "kernel-job add")
          .about("Check kernels, time them or a model, or generate text, on one device. The judge waits "
                 "while it runs")
          .takes({choice<ledger::KernelJobKind>("kind", "What to do").required(),
                  text("device", "Its id, such as cuda:0").by_default("cpu"),
                  text("kernel", "Only those whose names start with this"),
                  path("model", "A GGUF file on the daemon's machine"),
                  text("prompt", "The text to go on from"),
                  integer("tokens", "How many to write. Default: 128").within(1, 4096),
                  integer("drafts",
                          "Guesses to check with each token: the model's own, or else repeats in the text")
                      .within(0, 7)})
          .on(Threads::slow)
          .gives("KernelJob", queue, 202),
      Entry("list_kernel_jobs", "GET /api/v1/kernel-jobs", "kernel-job list")
          .about("List kernel jobs with their results, newest first")
          .open_to(kPeople)
          .takes({limit(), cursor()})
          .gives("KernelJobPage", list_jobs),
      Entry("get_kernel_job", "GET /api/v1/kernel-jobs/{job}", "kernel-job show")
          .about("Show a kernel job and its result")
          .open_to(kPeople)
          .gives("KernelJob", [](Call& call) { return show<KernelJob>(call, call.integer("job")); }),
      Entry("cancel_kernel_job", "POST /api/v1/kernel-jobs/{job}/cancel", "kernel-job cancel")
          .about("Cancel a kernel job, also one that runs")
          .gives("KernelJob", cancel_job)};
}

}  // namespace thermite::api
