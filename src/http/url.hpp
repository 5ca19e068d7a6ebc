#pragma once

// URLs, read by the library that will connect, so that the two cannot read one differently.

#include <optional>
#include <string>
#include <string_view>

namespace thermite::http {

struct Address {
  std::string host;  // In lower case, without brackets.
  std::optional<int> port;
};

struct Url {
  std::string text;  // Normalised.
  std::string scheme;
  bool has_user = false;  // Or a password.
  Address address;        // Its port is the scheme's usual one, unless it names another.
  std::string path;       // With its query.

  // Of any scheme. With a `base`, it may be relative to that.
  static std::optional<Url> parse(const std::string& text, const std::string& base = {});
  bool is_http() const { return scheme == "http" || scheme == "https"; }
};

// Empty unless it is an http or https URL.
std::string host_of(const std::string& url);

// "host", "host:80" or "[::1]:80". Nothing if it is none of these.
std::optional<Address> parse_address(std::string_view text);
std::string format_address(const std::string& host, int port);
bool is_ip_address(const std::string& host);
bool is_loopback(const std::string& host);

// For a name or a value in a query.
std::string percent_encode(std::string_view text);
// Throws BadInput.
std::string percent_decode(std::string_view text);
// For the other parts of a URL, where + is itself. A % that starts no escape stays too.
std::string decode_escapes(std::string_view text);

}  // namespace thermite::http
