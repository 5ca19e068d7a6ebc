#include <csignal>

#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "rig/outpost.hpp"
#include "sandbox/box.hpp"

namespace thermite::cli {
namespace {

rig::Uplink::Address find_daemon(const Options& options) {
  Options given = options;
  const std::string socket = options.argument("socket");
  if (given.url.empty() && !socket.empty()) given.url = "http://localhost";
  if (given.url.empty() && environment("THERMITE_URL").empty()) throw BadInput("name the daemon with --url");
  if (given.token_file.empty() && environment("THERMITE_TOKEN").empty())
    throw BadInput(
        "give --token-file; on the daemon, `thermited token create --role rig --name NAME` makes a token");
  const Client client(given, {});
  return {client.url(), socket, client.ca_file(), client.token()};
}

// Better now than as the verdict of every job.
void require_sandbox() {
  const sandbox::Result result = sandbox::Box({}).run({"true"});
  if (!result.ok()) throw Error("no sandbox: a command in it {}", result.what_happened);
}

}  // namespace

ExitCode be_a_rig(const Options& options, const std::stop_token& stop) {
  std::signal(SIGPIPE, SIG_IGN);
  rig::OutpostSettings settings{
      .daemon = find_daemon(options),
      .folder = options.out.empty() ? default_cache() / "rig" : fs::path(options.out),
      .cpus = chosen_cpus(options.cpus),
      .cpu_devices = options.cpu_devices};
  settings.folder = fs::weakly_canonical(fs::absolute(settings.folder));
  if (!options.token_file.empty()) settings.secrets.push_back(fs::absolute(options.token_file));
  if (const std::string patience = options.argument("give_up_after"); !patience.empty()) {
    settings.patience_seconds = parse_seconds(patience).value_or(0);
    if (settings.patience_seconds <= 0)
      throw BadInput("--give-up-after {}: expected a time such as 10m", in_quotes(patience));
  }
  require_sandbox();
  rig::serve_daemon(settings, stop);
  return kSuccess;
}

}  // namespace thermite::cli
