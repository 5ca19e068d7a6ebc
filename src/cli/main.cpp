#include <csignal>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/interrupt.hpp"
#include "cli/terminal.hpp"
#include "judge/judgement_json.hpp"
#include "sandbox/isolation.hpp"

namespace thermite::cli {
namespace {

// A program that asked for JSON gets JSON, whatever happens.
ExitCode fail(const Invocation& invocation, const std::exception& error, ExitCode code) {
  if (invocation.options.json) {
    print_line(invocation.prints_judgement
                   ? judge::to_json({.reason = printable(error.what())}, judge::Detail::summary)
                   : dump({{"error", error.what()}}));
  }
  print_error(error.what());
  return code;
}

ExitCode run(const Invocation& invocation) try {
  const std::stop_token stop = stop_on_interrupt();
  if (!invocation.options.isolation.empty())
    sandbox::choose_isolation(sandbox::parse_isolation(invocation.options.isolation));
  return invocation.command(invocation.options, stop);
} catch (const Cancelled& interruption) {
  print_error(interruption.what());
  return kInterrupted;
} catch (const BadInput& bad) {
  return fail(invocation, bad, kBadInput);
} catch (const std::exception& failure) {
  return fail(invocation, failure, kFailure);
}

}  // namespace
}  // namespace thermite::cli

int main(int argc, char** argv) try {
  using namespace thermite::cli;
  // An ignored SIGCHLD survives exec, and would make our children vanish unwaited.
  std::signal(SIGCHLD, SIG_DFL);
  const std::variant<Invocation, ExitCode> parsed = parse_command_line(argc, argv);
  const auto* invocation = std::get_if<Invocation>(&parsed);
  return invocation != nullptr ? run(*invocation) : std::get<ExitCode>(parsed);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "thermited: %s\n", failure.what());
  return thermite::cli::kFailure;
}
