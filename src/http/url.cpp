#include "http/url.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace thermite::http {
namespace {

using CurlText = std::unique_ptr<char, void (*)(void*)>;

std::optional<std::string> part_of(CURLU* url, CURLUPart which, unsigned flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url, which, &text, flags) != CURLUE_OK) return std::nullopt;
  return CurlText(text, curl_free).get();
}

}  // namespace

std::optional<Url> Url::parse(const std::string& text, const std::string& base) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> owner(curl_url(), curl_url_cleanup);
  CURLU* const url = owner.get();
  const auto go_to = [url](const std::string& next) {
    return next.find('\0') == std::string::npos &&
           curl_url_set(url, CURLUPART_URL, next.c_str(), CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK;
  };
  if ((!base.empty() && !go_to(base)) || !go_to(text)) return std::nullopt;
  const std::string host = lowered(part_of(url, CURLUPART_HOST).value_or(""));
  const std::optional<std::string> port = part_of(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
  const std::optional<std::string> query = part_of(url, CURLUPART_QUERY);
  return Url{.text = part_of(url, CURLUPART_URL).value_or(""),
             .scheme = part_of(url, CURLUPART_SCHEME).value_or(""),
             .has_user = part_of(url, CURLUPART_USER) || part_of(url, CURLUPART_PASSWORD),
             .address = {host.starts_with('[') ? host.substr(1, host.size() - 2) : host,
                         port ? std::optional(std::stoi(*port)) : std::nullopt},
             .path = part_of(url, CURLUPART_PATH).value_or("/") + (query ? "?" + *query : "")};
}

std::string host_of(const std::string& url) {
  const std::optional<Url> parsed = Url::parse(url);
  // libcurl also takes capitals, and one slash or three, behind which has_credentials would see no password.
  const bool is_plain = parsed && parsed->is_http() && url.starts_with(parsed->scheme + "://") &&
                        !url.starts_with(parsed->scheme + ":///");
  return is_plain ? parsed->address.host : "";
}

std::optional<Address> parse_address(std::string_view text) {
  if (!is_word(text, ".-_:[]") || text.ends_with(':')) return std::nullopt;
  // A scheme without a usual port.
  const std::optional<Url> url = Url::parse(fmt::format("tcp://{}", text));
  return url ? std::optional(url->address) : std::nullopt;
}

std::string format_address(const std::string& host, int port) {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_ip_address(host));
}

std::string percent_encode(std::string_view text) {
  const std::string bytes(text);
  return CurlText(curl_easy_escape(nullptr, bytes.c_str(), static_cast<int>(bytes.size())), curl_free).get();
}

std::string percent_decode(std::string_view text) {
  std::string plain = decode_escapes(replace_all(text, "+", " "));
  if (std::ssize(plain) != std::ssize(text) - 2 * std::ranges::count(text, '%'))
    throw BadInput("the query has a % without two hexadecimal digits after it");
  return plain;
}

std::string decode_escapes(std::string_view text) {
  int size = 0;
  const CurlText plain(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &size), curl_free);
  return {plain.get(), static_cast<std::size_t>(size)};
}

}  // namespace thermite::http
