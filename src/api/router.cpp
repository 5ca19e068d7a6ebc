#include "api/router.hpp"

#include <strings.h>

#include <algorithm>

#include "api/dashboard.hpp"
#include "api/mcp.hpp"
#include "base/text.hpp"
#include "http/openai.hpp"
#include "judge/device.hpp"

namespace thermite::api {
namespace {

using http::Request;
using http::Response;
using Parts = std::vector<std::string_view>;

constexpr double kBurstSeconds = 2;
constexpr double kStrangersPerSecond = 20;
constexpr double kStrangersBurst = 200;
constexpr std::int64_t kQuickBodyBytes = 64 * kKiB;

bool fits(const Parts& pattern, const Parts& path) {
  return std::ranges::equal(pattern, path, [](std::string_view wanted, std::string_view given) {
    return wanted == given || (wanted.starts_with('{') && !given.empty());
  });
}

Json arguments_of(const Request& request, const Operation& operation) {
  Json arguments =
      trim(request.body).empty() || !operation.has_body() ? Json::object() : parse_json(request.body);
  if (!arguments.is_object()) throw BadInput("the body must be a JSON object");
  const auto add = [&](const std::string& name, std::string_view value) {
    if (arguments.contains(name)) throw BadInput("{} is given twice", in_quotes(name));
    arguments[name] = value;
  };
  // A form's empty field means no choice.
  for (const auto& [name, value] : request.query()) {
    if (!value.empty()) add(name, value);
  }
  const Parts pattern = split(operation.path, '/');
  const Parts path = split(request.path(), '/');
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (!pattern[i].starts_with('{')) continue;
    const std::string name(pattern[i].substr(1, pattern[i].size() - 2));
    if (parse_integer(path[i]).value_or(0) < 1)
      throw NotFound("there is no {} {}; ids are numbers",
                     name == "campaign" || name == "attempt" ? name : "such id as", in_quotes(path[i]));
    add(name, path[i]);
  }
  if (const auto key = request.header("Idempotency-Key");
      !key.empty() && operation.find("idempotency_key") != nullptr)
    add("idempotency_key", key);
  if (const auto last = request.header("Last-Event-ID"); !last.empty() && operation.can_stream())
    arguments["cursor"] = last;
  return arguments;
}

Response present(Call& call, Result result) {
  const Operation& operation = call.operation();
  if (!result.stream) {
    http::Fields headers{{"Content-Type", "application/json"}};
    if (result.cookie) headers.emplace_back("Set-Cookie", set_cookie(call.base_url, *result.cookie));
    return {operation.status, std::move(headers),
            result.written.empty() ? dump(result.value) : std::move(result.written)};
  }
  std::string media_type = result.media_type.empty() ? operation.returns : result.media_type;
  if (media_type.starts_with("text/") && media_type != "text/event-stream") media_type += "; charset=utf-8";
  Response response{.headers = {{"Content-Type", media_type}},
                    .source = std::move(result.stream),
                    .group = operation.threads,
                    .waits = media_type == "text/event-stream"};
  if (!result.file_name.empty())
    response.headers.emplace_back("Content-Disposition",
                                  fmt::format("attachment; filename=\"{}\"", result.file_name));
  return response;
}

Response start(const Context& context, const Operation& operation, std::function<Json()> arguments) {
  return http::later(operation.threads, [context, &operation, arguments = std::move(arguments)] {
    return perform(context.service, [&] { return Call(context, operation, arguments()); },
                   {present, http::problem});
  });
}

Response wrong_method(const Request& request, const std::vector<std::string>& allowed) {
  Response response = http::problem(
      405, fmt::format("this takes {}, not {}", join(allowed, " or "), one_line(request.method, 20)));
  response.headers.emplace_back("Allow", join(allowed, ", "));
  return response;
}

}  // namespace

Router::Router(Service& service, http::Server& server)
    : service_(service),
      openai_(service, server),
      hosts_(service.settings().hosts),
      per_token_(static_cast<double>(service.settings().requests_per_second),
                 kBurstSeconds * static_cast<double>(service.settings().requests_per_second)),
      per_stranger_(kStrangersPerSecond, kStrangersBurst) {
  hosts_.insert(hosts_.end(), {"localhost", service.settings().server.host,
                               http::parse_address(judge::host_name()).value_or(http::Address{}).host});
  for (const Operation& operation : operations()) paths_.push_back(split(operation.path, '/'));
}

// A web page can point a name of its own at us, or send requests from its own origin. It cannot do either
// under an address or a name of ours.
std::string Router::base_url_of(const Request& request) const {
  const std::string_view authority = request.header("Host");
  const std::optional<http::Address> address = http::parse_address(authority);
  if (!address) throw Problem(400, "the request needs a Host header with a name or an address");
  if (!http::is_ip_address(address->host) && std::ranges::count(hosts_, address->host) == 0)
    throw Problem(403, "the host {} is not among the daemon's `hosts`", in_quotes(address->host));
  const bool is_secure =
      !service_.settings().server.tls_certificate.empty() || request.header("X-Forwarded-Proto") == "https";
  std::string base_url = fmt::format("http{}://{}", is_secure ? "s" : "", authority);
  const std::string_view origin = request.header("Origin");
  if (!origin.empty() && origin != base_url && std::ranges::count(service_.settings().origins, origin) == 0)
    throw Problem(403, "the origin {} is not among the daemon's `origins`", in_quotes(origin));
  return base_url;
}

void Router::turn_away(const Request& request, std::string_view why) {
  if (!per_stranger_.allows(request.peer, service_.uptime_seconds()))
    throw Problem(429, "too many requests without a valid token");
  throw Problem(401, "{}", why);
}

Caller Router::identify(const Request& request, std::string_view base_url) {
  if (const std::optional<std::string> secret = browser_secret(request, base_url)) {
    const std::optional<Caller> caller = service_.keyring().find_sign_in(*secret);
    if (!caller) turn_away(request, "this browser's sign-in has ended; sign in again");
    return *caller;
  }
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view header = request.header("Authorization");
  if (header.size() < kScheme.size() || strncasecmp(header.data(), kScheme.data(), kScheme.size()) != 0)
    turn_away(request,
              "send `Authorization: Bearer TOKEN`; the owner's token is in the data folder, as owner.token");
  const std::string_view secret = trim(header.substr(kScheme.size()));
  std::optional<Caller> caller = service_.keyring().find(secret);
  if (!caller && request.method == "POST" && request.path() == kSignInRoute) {
    caller = service_.keyring().redeem_code(secret);
    if (!caller) turn_away(request, "the token is unknown or revoked, or the link was used or has expired");
  }
  if (!caller) turn_away(request, "the token is unknown or revoked");
  return *caller;
}

void Router::check_rate(const Caller& caller) {
  if (caller.role == kOwner || caller.role == kStranger) return;
  if (!per_token_.allows(caller.name, service_.uptime_seconds()))
    throw Problem(429, "a token may make {} requests a second", service_.settings().requests_per_second);
}

Response Router::download(const Request& request, Context& context) {
  const std::optional<Keyring::Ticket> ticket =
      service_.keyring().redeem(request.path().substr(kDownloadsPath.size()));
  if (!ticket) turn_away(request, "the link has expired; ask for a new one");
  context.caller = ticket->caller;
  check_rate(context.caller);
  return start(context, *find_operation(ticket->operation),
               [arguments = ticket->arguments] { return Json::parse(arguments); });
}

Response Router::route(const Request& request, const Context& context) {
  const Parts path = split(request.path(), '/');
  std::vector<std::string> allowed;
  for (std::size_t i = 0; i < paths_.size(); ++i) {
    if (!fits(paths_[i], path)) continue;
    const Operation& operation = operations()[i];
    if (operation.method == request.method || (operation.method == "GET" && request.method == "HEAD")) {
      require_role(operation, context.caller);
      return start(context, operation, [&request, &operation] { return arguments_of(request, operation); });
    }
    allowed.push_back(operation.method);
  }
  if (!allowed.empty()) return wrong_method(request, allowed);
  throw Problem(404, "there is no route {}; /api/v1/openapi.json lists them", in_quotes(request.path()));
}

Response Router::dispatch(const Request& request, Context& context) {
  if (request.method == "GET" && request.path().starts_with(kDownloadsPath))
    return download(request, context);
  if (std::optional<Response> file = dashboard_file(request)) return std::move(*file);
  if (request.path() != "/healthz") context.caller = identify(request, context.base_url);
  check_rate(context.caller);
  if (!openai_path(request).empty()) return openai_.admit(request, context.caller);
  if (request.path() != "/mcp") {
    context.wants_events = request.header("Accept").find("text/event-stream") != std::string_view::npos;
    return route(request, context);
  }
  if (request.method != "POST") return wrong_method(request, {"POST"});
  const bool is_small =
      parse_integer(request.header("Content-Length")).value_or(kQuickBodyBytes) < kQuickBodyBytes;
  return http::later(is_small ? Threads::read : Threads::upload,
                     [&request, context] { return answer_mcp(request, context); });
}

Response Router::admit(const Request& request) try {
  Context context{service_, {}, base_url_of(request)};
  Response response = dispatch(request, context);
  response.account = {context.caller.name, context.caller.role == kOwner};
  return response;
} catch (const Problem& problem) {
  return !openai_path(request).empty() ? http::openai_error(problem.status(), problem.what())
                                       : http::problem(problem.status(), problem.what());
}

}  // namespace thermite::api
