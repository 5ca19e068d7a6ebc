#pragma once

// What the commands of the kernel library share.

#include "base/json.hpp"
#include "cli/command.hpp"
#include "thermite/model.hpp"

namespace thermite::cli::library {

struct KernelOptions {
  std::string device;
  std::uint64_t threads = 0;
  bool json = false;
  std::string prefix;
  std::string model;
  std::string other_model;  // The drafter, or the original.
  std::string logits;
  std::string device_memory;
  std::string prompt;
  std::string text_file;
  std::string cache = "f16";
  std::uint64_t tokens = 128;
  std::uint64_t prompt_tokens = 512;
  std::uint64_t compared_tokens = 0;  // Unless it is given.
  std::uint64_t context = 512;
  std::uint64_t scored = 2048;
  std::uint64_t rounds = 3;
  std::optional<std::int64_t> drafts;
  float temperature = 0;
  std::uint64_t top_k = 0;
  float top_p = 1;
  std::uint64_t seed = 1;
};

// Those of --device. Without that, it is the last device, or all GPUs if `planned` does not fit that one.
class Devices {
 public:
  explicit Devices(const KernelOptions& given, const std::optional<kernels::SessionOptions>& planned = {});

  const std::vector<kernels::Device*>& all() const { return all_; }
  // Throws BadInput if there are several.
  kernels::Device& only() const;
  std::string description() const;
  void print_answer(Json answer) const;

 private:
  std::vector<std::unique_ptr<kernels::Device>> owned_;
  std::vector<kernels::Device*> all_;
};

// The library's refusals become bad input.
std::function<ExitCode(const std::stop_token&)> action(const KernelOptions& given,
                                                       ExitCode (*work)(const KernelOptions&));
kernels::CacheType cache_of(const KernelOptions& given);

Flags device_flags(KernelOptions& given);
Flag model_flag(KernelOptions& given);
Flag cache_flag(KernelOptions& given);
Flag count_flag(const char* spelling, std::uint64_t& count, const char* about);

Command infer_command(KernelOptions& given);
// fit, save-logits and compare.
Commands model_commands(KernelOptions& given);

}  // namespace thermite::cli::library
