// `thermited demo`: each of two kits' example patches (a wrong answer, a cheat, a no-op and a true win) and
// the tuner's proposals, and then the dashboard with a scripted agent at work.

#include <algorithm>

#include "api/settings.hpp"
#include "base/text.hpp"
#include "campaign/backup.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/example_kits.hpp"
#include "cli/own_daemon.hpp"
#include "cli/settings.hpp"
#include "cli/terminal.hpp"
#include "sandbox/doctor.hpp"

namespace thermite::cli {
namespace {

// It also marks a folder as a demo's, which the next one may empty.
constexpr const char* kKitsFolder = "demo-kits";

void empty_folder(const fs::path& folder) {
  make_private_folder(folder);
  if (!fs::is_empty(folder) && !fs::exists(folder / kKitsFolder))
    throw BadInput("{} holds something else than a demo; name a new folder with --data", folder.native());
  fs::create_directory(folder / kKitsFolder);
  const Fd lock = try_lock(folder / campaign::kLockFile, LockKind::exclusive);
  if (!lock)
    throw BadInput("another Thermite is using {}; end it, or name another folder with --data",
                   folder.native());
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename() != campaign::kLockFile) remove_tree(entry.path());
  }
  fs::create_directory(folder / kKitsFolder);
}

void serve_with_agent(Options options, const std::stop_token& stop) {
  const fs::path folder = options.data;
  say("\nOpen the link below. Ctrl-C ends the demo.\nFor thermited commands meanwhile: export "
      "THERMITE_DATA={}\n",
      shell_quote(folder.native()));
  OwnDaemon daemon(options, stop);
  options.url = read_file(folder / api::kUrlFile);
  options.token_file = folder / api::kOwnerTokenFile;
  const Client client(options, stop);
  client.call("change_campaign", {{"campaign", 1}, {"needs_approval", true}});
  client.call("add_lane",
              {{"campaign", 1}, {"command", read_file(folder / kKitsFolder / "wordfreq/examples/agent.sh")}});
  daemon.wait(stop);
}

}  // namespace

ExitCode show_demo(const Options& options, const std::stop_token& stop) {
  for (const char* program : {"cc", "make"}) {
    if (!find_on_path(program))
      throw Error("the demo needs {}; on Debian or Ubuntu: sudo apt-get install gcc libc6-dev make", program);
  }
  if (std::ranges::count(sandbox::examine_machine(), sandbox::Diagnosis::Level::failure,
                         &sandbox::Diagnosis::level) > 0) {
    examine_machine(options, stop);
    return kFailure;
  }
  Options demo = options;
  const fs::path folder =
      fs::absolute(options.data.empty() ? default_cache() / "demo" : fs::path(options.data));
  demo.data = folder;
  demo.examples = true;
  empty_folder(folder);
  if (!demo.settings["listen"] && environment("THERMITE_LISTEN").empty())
    demo.settings["listen"] = "127.0.0.1:0";
  // So that the settings of the user's own daemon, with its webhooks, do not apply.
  demo.config = folder / campaign::kSettingsFile;
  write_file(demo.config, "");
  read_settings(demo);  // A wrong address is refused now, and not after the campaigns.
  for (const ExampleKits examples; const char* name : {"wordfreq", "nbody"})
    examples.copy(name, demo.kits.emplace_back(folder / kKitsFolder / name));
  const ExitCode outcome = run_campaigns(demo, stop);
  if (outcome == kSuccess && !options.no_wait) serve_with_agent(demo, stop);
  return outcome;
}

}  // namespace thermite::cli
