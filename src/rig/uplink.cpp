#include "rig/uplink.hpp"

#include <fcntl.h>

#include "base/clock.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::rig {
namespace {

constexpr long kReportSeconds = 15;
constexpr long kPackingSeconds = 900;  // A large project is silent for that long.
constexpr double kRetrySeconds = 0.5;
constexpr int kMostBrokenDownloads = 10;
constexpr std::size_t kPartBytes = 4 * kMiB;

// The daemon answered, with a failure of its own.
class Faulted : public http::Unreachable {
 public:
  using Unreachable::Unreachable;
};

}  // namespace

std::string Uplink::send(const std::string& route, std::string body, http::ClientOptions options) const {
  std::error_code dangles;
  // Only where the link leads need be short enough for a socket's address.
  if (!address_.socket.empty()) options.socket = fs::canonical(address_.socket, dangles);
  if (dangles) throw http::Unreachable("there is no socket at {}", address_.socket);
  options.ca_file = address_.ca_file;
  const char* const method = body.empty() ? "GET" : "POST";
  http::Response response =
      http::send({method,
                  fmt::format("{}/api/v1/rig/{}", address_.url, route),
                  {{"Authorization", "Bearer " + address_.token}, {"Content-Type", "application/json"}},
                  std::move(body)},
                 options);
  if (response.status / 100 == 2) return std::move(response.body);
  std::string detail = one_line(text_in(parse_object(response.body), "detail"), 600);
  // A proxy's page is no word of the daemon's.
  if (detail.empty())
    throw http::Unreachable("the server answered {}; is it a Thermite daemon?", response.status);
  if (response.status == 401) throw Dismissed("{}", detail);
  if (response.status == 409) throw Conflict("{}", detail);
  if (response.status == 500) throw Faulted("{}", detail);
  if (response.status > 500 || response.status == 429) throw http::Unreachable("{}", detail);
  throw BadInput("{}", detail);
}

Orders Uplink::report(const Report& report, const std::stop_token& stop) const {
  const std::string answer = send("reports", dump({{"version", own_version()}, {"report", to_text(report)}}),
                                  {.silence_seconds = kReportSeconds, .stop = stop});
  return parse_orders(text_in(parse_object(answer), "orders"));
}

void Uplink::download(LeaseId lease, const std::string& what, const fs::path& file,
                      const std::stop_token& stop) const {
  for (int broken = 0;;) {
    const Fd target = open_file(file, O_WRONLY | O_CREAT | O_TRUNC);
    try {
      send(fmt::format("leases/{}/{}", lease, what), "",
           {.silence_seconds = kPackingSeconds, .stop = stop, .on_bytes = [&](std::string_view bytes) {
              write_all(target.get(), bytes);
            }});
      return;
    } catch (const Faulted&) {
      throw;
    } catch (const http::Unreachable&) {
      if (fs::file_size(file) > 0 && ++broken == kMostBrokenDownloads) throw;
    }
    if (!sleep_for(kRetrySeconds, stop)) throw Cancelled();
  }
}

void Uplink::answer(LeaseId lease, const judge::Judgement& judgement, const std::stop_token& stop) const {
  const std::string text = judge::to_json(judgement, judge::Detail::logs);
  for (std::size_t offset = 0; offset < text.size();) {
    try {
      send(fmt::format("leases/{}/answer", lease),
           dump({{"offset", offset},
                 {"bytes", text.size()},
                 {"part_base64", to_base64(std::string_view(text).substr(offset, kPartBytes))}}),
           {.stop = stop});
      offset += kPartBytes;
    } catch (const http::Unreachable&) {
      if (!sleep_for(kRetrySeconds, stop)) throw Cancelled();
    }
  }
}

}  // namespace thermite::rig
