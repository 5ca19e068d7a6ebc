#include "api/dashboard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "embedded.hpp"

namespace thermite::api {
namespace {

// Scripts and styles come from our own files only, and no script may turn text into markup.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

// The first part of each path that web/src/app.tsx routes.
constexpr auto kPages =
    std::to_array<std::string_view>({"", "campaigns", "attempts", "sessions", "new", "kernels", "settings",
                                     "sign-in", "knowledge", "machines", "models"});

struct File {
  const char* media_type;
  std::string_view plain;
  std::string_view gzipped;
};

std::optional<File> find_file(std::string_view path) {
  if (path == "/assets/app.js")
    return File{"text/javascript; charset=utf-8", embedded::app_js(), embedded::app_js_gz()};
  if (path == "/assets/app.css")
    return File{"text/css; charset=utf-8", embedded::app_css(), embedded::app_css_gz()};
  if (path == "/assets/icon.svg") return File{"image/svg+xml", embedded::icon_svg()};
  if (path.starts_with('/') && std::ranges::count(kPages, path.substr(1, path.find('/', 1) - 1)) > 0)
    return File{"text/html; charset=utf-8", embedded::index_html()};
  return std::nullopt;
}

// Browsers share cookies between the ports of a host.
std::string cookie_name(std::string_view base_url) { return "thermite_" + sha256(base_url).substr(0, 8); }

}  // namespace

std::optional<http::Response> dashboard_file(const http::Request& request) {
  const std::optional<File> file = find_file(request.path());
  if (!file || (request.method != "GET" && request.method != "HEAD")) return std::nullopt;
  const bool is_gzipped =
      !file->gzipped.empty() && request.header("Accept-Encoding").find("gzip") != std::string_view::npos;
  http::Response response{.headers = {{"Content-Type", file->media_type},
                                      {"Content-Security-Policy", kPolicy},
                                      {"Referrer-Policy", "same-origin"},
                                      {"Vary", "Accept-Encoding"}},
                          .body = std::string(is_gzipped ? file->gzipped : file->plain)};
  if (is_gzipped) response.headers.emplace_back("Content-Encoding", "gzip");
  // The page names each asset with its hash, and is itself never cached.
  if (request.path().starts_with("/assets/") && request.target != request.path())
    response.headers.emplace_back("Cache-Control", "max-age=31536000, immutable");
  return response;
}

// A browser sends nobody what follows the #.
std::string sign_in_link(std::string_view base_url, std::string_view code) {
  return fmt::format("{}/sign-in#{}", base_url, code);
}

std::string set_cookie(std::string_view base_url, std::string_view cookie) {
  return fmt::format("{}={}; Path=/api/v1; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_name(base_url),
                     cookie, cookie.empty() ? 0 : kSignInSeconds,
                     base_url.starts_with("https:") ? "; Secure" : "");
}

std::string browser_secret(std::string_view cookie, std::string_view key) {
  return fmt::format("{};{}", cookie, key);
}

std::optional<std::string> browser_secret(const http::Request& request, std::string_view base_url) {
  const std::string_view key = request.header("X-Thermite-Key");
  if (key.empty()) return std::nullopt;
  const std::string prefix = cookie_name(base_url) + "=";
  for (const std::string_view cookie : split(request.header("Cookie"), ';')) {
    if (trim(cookie).starts_with(prefix)) return browser_secret(trim(cookie).substr(prefix.size()), key);
  }
  return browser_secret("", key);
}

}  // namespace thermite::api
