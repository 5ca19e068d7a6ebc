#include "judge/runner.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/hash.hpp"

namespace thermite::judge {

Run run_driven(sandbox::Box& box, sandbox::Command driven, sandbox::Box& driver, const kit::Step& step,
               const Input& input) {
  Pipe requests = make_pipe();
  Pipe answers = make_pipe();
  // So that /dev/stdin and /dev/stdout open in a sandbox that runs as nobody.
  for (const Pipe* pipe : {&requests, &answers}) fchmod(pipe->read.get(), 0666);
  const Fd report = memory_file();
  // The driver outlasts the candidate, so that a candidate that hangs gets the blame.
  driver.start({step.run, 2 * step.timeout_seconds, input.environment, answers.read.get(),
                requests.write.get(), report.get()});
  driven.input = requests.read.get();
  driven.output = answers.write.get();
  box.start(driven);
  requests = {};
  answers = {};

  Run run{box.wait()};
  run.driver = driver.wait();
  run.driver->log = read_whole(report.get(), kMiB);
  run.driver->usage.wall_seconds = 0;  // It ran alongside.
  run.ok = run.result.ok();
  return run;
}

Runner::Runner(JobContext& context, const Prepared& prepared, const fs::path& checkout, std::string name)
    : context_(context),
      name_(std::move(name)),
      log_name_(fmt::format("the {}'s run", name_)),
      checkout_(checkout),
      driver_(context.owner_spec(prepared.mounts()), context.stop_token()) {}

// A process that may write gets a new copy, so that nothing can be kept for a later sample.
void Runner::start_afresh() {
  if (context_.kit().measure.writable) {
    box_.reset();
    const fs::path copy = context_.copy_of(checkout_, writable_copy_.emplace(context_.scratch()).path());
    box_.emplace(context_.run_spec(copy), context_.stop_token());
  } else if (!box_) {
    box_.emplace(context_.run_spec(checkout_), context_.stop_token());
  }
}

sandbox::Command Runner::command() const {
  const kit::Step& run = context_.kit().measure.run;
  // The size of the environment shifts the stack, and with it the timing (Mytkowicz et al., ASPLOS 2009).
  sandbox::Command command{
      run.run, run.timeout_seconds, {"THERMITE_PAD=" + std::string(random_number() % 4096, '.')}};
  if (std::ranges::any_of(context_.kit().metrics, &kit::Metric::seeded)) {
    command.environment.push_back(fmt::format("THERMITE_RUN_SEED={}", run_seed_));
  }
  return command;
}

void Runner::begin_block(std::uint32_t run_seed) {
  run_seed_ = run_seed;
  worker_failure_.reset();
  if (!context_.kit().measure.worker) return;
  start_afresh();
  sandbox::Result started = box_->start_worker(command());
  context_.note(log_name_, started);
  if (started.ending == sandbox::Ending::answered) return;
  started.what_happened += " before it printed READY";
  worker_failure_ = std::move(started);
}

Run Runner::run(const Input& input) {
  if (!context_.kit().measure.worker) start_afresh();
  if (!context_.kit().has_metric_from(kit::Metric::From::energy)) return run_unmetered(input);
  const EnergyMeter::Mark start = context_.meter().mark();
  Run run = run_unmetered(input);
  run.joules = context_.meter().joules_since(start, run.result.usage.cpu_seconds);
  return run;
}

Run Runner::run_unmetered(const Input& input) {
  if (worker_failure_) return {*worker_failure_};
  const kit::Measure& measure = context_.kit().measure;
  if (measure.scoring == kit::Measure::Scoring::driver) return run_with_driver(input);

  // Each side has its own copy, which it cannot change.
  const Fd request = sealed_memory_file(input.bytes);
  const Fd reply = memory_file();
  Run run;
  if (measure.worker) {
    run.result = box_->exchange(request.get(), reply.get());
    run.ok = run.result.ending == sandbox::Ending::answered;
    if (!run.ok) worker_failure_ = run.result;
  } else {
    sandbox::Command once = command();
    once.input = request.get();
    once.output = reply.get();
    run.result = box_->run(once);
    run.ok = run.result.ok();
  }
  context_.note(log_name_, run.result);
  if (run.ok) run.output = read_whole(reply.get());
  return run;
}

Run Runner::run_with_driver(const Input& input) {
  Run run = run_driven(*box_, command(), driver_, context_.kit().measure.score, input);
  context_.note(log_name_, run.result);
  context_.note("the kit's driver", *run.driver);
  return run;
}

void Runner::end_block() {
  if (box_) box_->stop_worker();
}

}  // namespace thermite::judge
