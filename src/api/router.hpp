#pragma once

// From a request to an operation, to MCP or to a file of the dashboard, past the checks of host, origin,
// token and rate. On the I/O thread.

#include "api/call.hpp"
#include "api/openai_routes.hpp"
#include "http/quota.hpp"

namespace thermite::api {

class Router {
 public:
  Router(Service& service, http::Server& server);

  http::Response admit(const http::Request& request);

 private:
  std::string base_url_of(const http::Request& request) const;
  Caller identify(const http::Request& request, std::string_view base_url);
  void check_rate(const Caller& caller);
  http::Response dispatch(const http::Request& request, Context& context);
  [[noreturn]] void turn_away(const http::Request& request, std::string_view why);
  http::Response download(const http::Request& request, Context& context);
  http::Response route(const http::Request& request, const Context& context);

  Service& service_;
  OpenAiRoutes openai_;
  std::vector<std::string> hosts_;
  std::vector<std::vector<std::string_view>> paths_;  // Each operation's, in parts.
  http::RateLimiter per_token_;
  http::RateLimiter per_stranger_;
};

}  // namespace thermite::api
