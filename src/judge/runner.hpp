#pragma once

#include <optional>
#include <string>

#include "judge/inputs.hpp"

namespace thermite::judge {

// What one side did with one input.
struct Run {
  sandbox::Result result;
  std::string output;
  std::optional<sandbox::Result> driver;
  bool ok = false;
  double joules = 0;  // If the kit has a metric from energy.
};

// Runs a command that talks with the kit's driver.
Run run_driven(sandbox::Box& box, sandbox::Command driven, sandbox::Box& driver, const kit::Step& step,
               const Input& input);

// Runs one build's `measure.run` in a sandbox of its own.
class Runner {
 public:
  Runner(JobContext& context, const Prepared& prepared, const fs::path& checkout, std::string name);

  const std::string& name() const { return name_; }
  const std::string& log_name() const { return log_name_; }

  // Starts a worker, if the kit has one. `run_seed` is for metrics that depend on a seed.
  void begin_block(std::uint32_t run_seed);
  // After a worker's failure, gives that failure again until the next block.
  Run run(const Input& input);
  void end_block();

 private:
  sandbox::Command command() const;
  void start_afresh();
  Run run_unmetered(const Input& input);
  Run run_with_driver(const Input& input);

  JobContext& context_;
  std::string name_;
  std::string log_name_;
  fs::path checkout_;
  std::optional<ScratchFolder> writable_copy_;
  std::optional<sandbox::Box> box_;
  sandbox::Box driver_;
  std::uint32_t run_seed_ = 0;
  std::optional<sandbox::Result> worker_failure_;
};

}  // namespace thermite::judge
