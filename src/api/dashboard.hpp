#pragma once

// What a browser needs beyond the operations: the dashboard's files, and its cookie.
//
// A signed-in browser holds a secret in two halves, and sends both with each request. The cookie is HttpOnly,
// so no script can carry it away. The key lies in the storage of the dashboard's origin and goes in a header,
// so no other page can forge a request, and a server on another port of this host, which gets our cookie, can
// do nothing with it.

#include <cstdint>
#include <optional>
#include <string>

#include "http/message.hpp"

namespace thermite::api {

inline constexpr std::string_view kSignInRoute = "/api/v1/sign-in";
inline constexpr std::int64_t kSignInSeconds = 30 * 24 * 3600;

// Nothing if the request is not for one of its pages or assets.
std::optional<http::Response> dashboard_file(const http::Request& request);

std::string sign_in_link(std::string_view base_url, std::string_view code);
// The value of a Set-Cookie header. An empty `cookie` removes it.
std::string set_cookie(std::string_view base_url, std::string_view cookie);
std::string browser_secret(std::string_view cookie, std::string_view key);
// Nothing if the request has no key.
std::optional<std::string> browser_secret(const http::Request& request, std::string_view base_url);

}  // namespace thermite::api
