#include "api/daemon.hpp"

#include <unistd.h>

#include <algorithm>
#include "api/dashboard.hpp"
#include "api/mcp.hpp"
#include "api/router.hpp"
#include "api/service.hpp"
#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "campaign/inspection.hpp"

namespace thermite::api {
namespace {

void log_request(const http::Request& request, int status, double seconds) {
  // The rest of a download's path is its secret.
  const std::string_view path = request.path().starts_with(kDownloadsPath) ? kDownloadsPath : request.path();
  write_log(LogLevel::debug, "{} {} {} {} {:.1f} ms", request.peer, request.method, path, status,
            1000 * seconds);
}

std::string owners_link(Service& service, const std::string& url) {
  const std::string token = try_read(service.settings().data / kOwnerTokenFile).value_or("");
  const std::optional<Caller> owner = service.keyring().find(trim(token));
  return owner ? sign_in_link(url, service.keyring().issue_code(*owner)) : "";
}

void announce(Service& service, int port, const OnListening& on_listening) {
  const Settings& settings = service.settings();
  const http::ServerOptions& server = settings.server;
  const bool is_everywhere = server.host == "0.0.0.0" || server.host == "::";
  const std::string url = fmt::format("http{}://{}", server.tls_certificate.empty() ? "" : "s",
                                      http::format_address(is_everywhere ? "localhost" : server.host, port));
  try {
    if (try_read(settings.data / kUrlFile) != url) replace_file(settings.data / kUrlFile, url);
  } catch (const std::exception& failure) {
    write_log(LogLevel::warning, "{}, so clients need --url", failure.what());
  }
  write_log(LogLevel::info, "listening on {} with the data in {}; the owner's token is in {} there", url,
            settings.data.native(), kOwnerTokenFile);
  if (!http::is_loopback(server.host) && server.tls_certificate.empty())
    write_log(LogLevel::warning,
              "without TLS, tokens cross the network unprotected; set tls_certificate and tls_key");
  on_listening(url, owners_link(service, url));
}

bool has_started_rigs(const fs::path& data) try {
  const ledger::Ledger ledger = campaign::read_ledger(data);
  return std::ranges::any_of(ledger.machines.list(), [&](const ledger::Machine& machine) {
    return !ledger.machines.open_launches(machine.id).empty();
  });
} catch (const std::exception&) {
  return false;  // Then none can be released either.
}

// Some work cannot be interrupted, such as a large copy. Every operation is whole or absent after a kill, so
// such work is left where it is. Only rigs are waited for, since they may cost money.
void exit_if_overdue(const fs::path& data, const std::stop_token& stop, const std::stop_token& ended) {
  constexpr double kLookSeconds = 0.1;
  constexpr double kStoppingSeconds = 2.4;
  while (!stop.stop_requested()) {
    if (!sleep_for(kLookSeconds, ended)) return;
  }
  if (!sleep_for(kStoppingSeconds, ended)) return;
  while (has_started_rigs(data)) {
    if (!sleep_for(kLookSeconds, ended)) return;
  }
  write_log(LogLevel::info,
            "stopped without waiting for what was under way; the next start clears up after it");
  _exit(0);
}

}  // namespace

void serve(const Settings& settings, const std::stop_token& stop, const OnListening& on_listening) {
  std::jthread deadline;
  // On another thread it is part of a longer command, which ends the process itself.
  if (gettid() == getpid())
    deadline =
        std::jthread([&](const std::stop_token& ended) { exit_if_overdue(settings.data, stop, ended); });
  const std::stop_callback end_transfers(stop, cancel_programs);
  sandbox::choose_isolation(settings.isolation);
  Service service(settings, answer_lane);
  http::Server server(settings.server);
  Router router(service, server);
  service.on_change([&] { server.wake(); });
  service.set_port(server.port());
  announce(service, server.port(), on_listening);
  std::stop_source ending;
  const std::stop_callback on_signal(stop, [&] { ending.request_stop(); });
  std::exception_ptr failure;
  {
    std::vector<std::jthread> threads;
    threads.emplace_back([&](const std::stop_token& done) {
      const std::stop_callback on_end_of_server(done, [&] { ending.request_stop(); });
      try {
        service.run(ending.get_token());
      } catch (...) {
        failure = std::current_exception();
        ending.request_stop();
      }
    });
    for (const Webhook& webhook : settings.webhooks)
      threads.emplace_back([&](const std::stop_token& done) { deliver_events(service, webhook, done); });
    server.run({[&](const http::Request& request) { return router.admit(request); },
                [&](const http::Request& request, int status, double seconds) {
                  service.requests().add(status, seconds);
                  log_request(request, status, seconds);
                }},
               ending.get_token());
  }
  if (failure) std::rethrow_exception(failure);
  write_log(LogLevel::info, "stopped; any attempt that was under way is back in its queue");
}

}  // namespace thermite::api
