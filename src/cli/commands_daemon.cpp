#include <malloc.h>

#include <csignal>

#include "api/daemon.hpp"
#include "base/text.hpp"
#include "campaign/backup.hpp"
#include "campaign/verify.hpp"
#include "cli/commands.hpp"
#include "cli/interrupt.hpp"
#include "cli/settings.hpp"
#include "cli/terminal.hpp"

namespace thermite::cli {

ExitCode serve(const Options& options, const std::stop_token& stop) {
  // A log that nobody reads any more is no reason to stop.
  std::signal(SIGPIPE, SIG_IGN);
  // Otherwise glibc raises this after one large request, and keeps such memory for good.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  allow_for_stopping(25);  // Rented machines must be given back.
  api::serve(read_settings(options), stop);
  return kSuccess;
}

ExitCode back_up_data(const Options& options, const std::stop_token&) {
  while_showing("copying", [&] { campaign::back_up(data_folder(options), options.out); });
  say("Backed up. To use it: thermited restore {} --data NEW_FOLDER", shell_quote(options.out));
  return kSuccess;
}

ExitCode restore_data(const Options& options, const std::stop_token&) {
  while_showing("copying and verifying", [&] { campaign::restore(options.from, data_folder(options)); });
  say("Restored and verified. To start it: thermited serve --data {}",
      shell_quote(data_folder(options).native()));
  return kSuccess;
}

ExitCode verify_data(const Options& options, const std::stop_token&) {
  const std::vector<std::string> problems = campaign::verify_folder(data_folder(options));
  for (const std::string& problem : problems) print_line(printable(problem));
  if (problems.empty()) say("The ledger, its hash chain, the kits and the git objects are whole.");
  return problems.empty() ? kSuccess : kNegative;
}

}  // namespace thermite::cli
