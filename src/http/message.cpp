#include "http/message.hpp"

#include <arpa/inet.h>
#include <strings.h>
#include <boost/beast/http/status.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace thermite::http {
namespace {

std::string percent_decode(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += text[i] == '+' ? ' ' : text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2)
      throw BadInput("the query has a % without two hexadecimal digits after it");
    plain += static_cast<char>(byte);
    i += 2;
  }
  return plain;
}

}  // namespace

std::string_view find_field(const Fields& fields, std::string_view name) {
  for (const auto& [key, value] : fields) {
    if (key.size() == name.size() && strncasecmp(key.c_str(), name.data(), name.size()) == 0) return value;
  }
  return {};
}

Fields Request::query() const {
  Fields fields;
  if (path().size() == target.size()) return fields;
  for (const std::string_view pair : split(std::string_view(target).substr(path().size() + 1), '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    if (!pair.empty())
      fields.emplace_back(percent_decode(pair.substr(0, equals)),
                          percent_decode(pair.substr(std::min(equals + 1, pair.size()))));
  }
  return fields;
}

std::string_view status_text(int status) {
  const auto text = boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(status));
  return {text.data(), text.size()};
}

Response problem(int status, std::string_view detail) {
  const nlohmann::json document{{"type", "about:blank"},
                                {"title", status_text(status)},
                                {"status", status},
                                {"detail", printable(detail)}};
  Response response{status, {{"Content-Type", "application/problem+json"}}, document.dump()};
  if (status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == 429 || status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    encoded += std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' ? std::string(1, static_cast<char>(c))
                                                                        : fmt::format("%{:02X}", c);
  }
  return encoded;
}

std::optional<Address> parse_address(std::string_view text) {
  const bool is_bracketed = text.starts_with('[');
  const std::size_t end = is_bracketed ? text.find(']') : std::min(text.find(':'), text.size());
  if (end == std::string_view::npos) return std::nullopt;
  Address address{lowered(is_bracketed ? text.substr(1, end - 1) : text.substr(0, end))};
  if (address.host.empty() ||
      address.host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:") != std::string::npos)
    return std::nullopt;
  const std::string_view rest = text.substr(end + (is_bracketed ? 1 : 0));
  if (rest.empty()) return address;
  const std::optional<std::int64_t> port =
      rest.starts_with(':') ? parse_integer(rest.substr(1)) : std::nullopt;
  if (!port || *port < 0 || *port > 65535) return std::nullopt;
  address.port = static_cast<int>(*port);
  return address;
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

}  // namespace thermite::http
