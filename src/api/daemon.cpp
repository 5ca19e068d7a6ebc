#include "api/daemon.hpp"

#include <cstdio>

#include "api/dashboard.hpp"
#include "api/mcp.hpp"
#include "api/router.hpp"
#include "api/webhooks.hpp"
#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace thermite::api {
namespace {

void log_request(const http::Request& request, int status, double seconds) {
  // The rest of a download's path is its secret.
  const std::string_view path = request.path().starts_with(kDownloadsPath) ? kDownloadsPath : request.path();
  write_log(LogLevel::debug, "{} {} {} {} {:.1f} ms", request.peer, request.method, path, status,
            1000 * seconds);
}

// Not in the log, which holds no secret.
void print_sign_in_link(Service& service, const std::string& url) {
  const std::string token = try_read(service.settings().data / kOwnerTokenFile).value_or("");
  const std::optional<Caller> owner = service.keyring().find(trim(token));
  if (!owner) return;
  const std::string link = sign_in_link(url, service.keyring().issue_code(*owner));
  std::printf("Dashboard: %s\n  The link works once. `thermited dashboard` prints another.\n", link.c_str());
  std::fflush(stdout);
}

void announce(Service& service, int port) {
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
  print_sign_in_link(service, url);
}

}  // namespace

void serve(const Settings& settings, const std::stop_token& stop) {
  const std::stop_callback end_transfers(stop, cancel_programs);
  sandbox::choose_isolation(settings.isolation);
  Service service(settings, answer_lane);
  Router router(service);
  http::Server server(settings.server);
  service.on_change([&] { server.wake(); });
  service.set_port(server.port());
  announce(service, server.port());
  {
    std::vector<std::jthread> threads;
    threads.emplace_back([&](const std::stop_token& done) {
      std::stop_source both;
      const std::stop_callback on_signal(stop, [&] { both.request_stop(); });
      const std::stop_callback on_failure(done, [&] { both.request_stop(); });
      service.run(both.get_token());
    });
    for (const Webhook& webhook : settings.webhooks)
      threads.emplace_back([&](const std::stop_token& done) { deliver_events(service, webhook, done); });
    server.run({[&](const http::Request& request) { return router.admit(request); },
                [&](const http::Request& request, int status, double seconds) {
                  service.requests().add(status, seconds);
                  log_request(request, status, seconds);
                }},
               stop);
  }
  write_log(LogLevel::info, "stopped; any attempt that was under way is back in its queue");
}

}  // namespace thermite::api
