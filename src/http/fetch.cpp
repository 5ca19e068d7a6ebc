#include "http/fetch.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "http/client.hpp"

namespace thermite::http {
namespace {

constexpr int kMostRedirects = 5;
constexpr long kMostSeconds = 120;
constexpr std::size_t kMostUrlBytes = 2000;

using Bytes = std::array<unsigned char, 16>;

struct Range {
  const char* first;
  int bits;
};

bool is_in(const unsigned char* address, int family, const Range& range) {
  Bytes first{};
  inet_pton(family, range.first, first.data());
  for (int bit = 0; bit < range.bits; ++bit) {
    if (((address[bit / 8] ^ first.at(bit / 8)) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

// From IANA's registries of special-purpose addresses.
bool is_public_v4(const unsigned char* address) {
  constexpr auto kSpecial =
      std::to_array<Range>({{"0.0.0.0", 8},
                            {"10.0.0.0", 8},
                            {"100.64.0.0", 10},
                            {"127.0.0.0", 8},
                            {"169.254.0.0", 16},
                            {"172.16.0.0", 12},
                            {"192.0.0.0", 24},
                            {"192.0.2.0", 24},
                            {"192.88.99.0", 24},
                            {"192.168.0.0", 16},
                            {"198.18.0.0", 15},
                            {"198.51.100.0", 24},
                            {"203.0.113.0", 24},
                            {"224.0.0.0", 3},
                            {"168.63.129.16", 32}});  // Azure's own services, as seen from within.
  return std::ranges::none_of(kSpecial, [&](const Range& range) { return is_in(address, AF_INET, range); });
}

bool is_public_v6(const unsigned char* address) {
  const auto within = [&](const Range& range) { return is_in(address, AF_INET6, range); };
  // These carry an IPv4 address.
  if (within({"::ffff:0:0", 96}) || within({"64:ff9b::", 96})) return is_public_v4(address + 12);
  if (within({"2002::", 16})) return is_public_v4(address + 2);
  return within({"2000::", 3}) && !within({"2001::", 23}) && !within({"2001:db8::", 32}) &&
         !within({"3fff::", 20});
}

// Parsed by the library that will connect, so that the two cannot read it differently.
class Url {
 public:
  // Relative to the URL so far.
  void go_to(const std::string& next) {
    if (next.size() > kMostUrlBytes) throw BadInput("a URL may have 2,000 bytes");
    if (curl_url_set(handle_.get(), CURLUPART_URL, replace_all(next, " ", "%20").c_str(), 0) != CURLUE_OK ||
        (part(CURLUPART_SCHEME) != "http" && part(CURLUPART_SCHEME) != "https"))
      throw BadInput("{} is not an http or https URL", in_quotes(next));
    if (has_credentials(part(CURLUPART_URL)))
      throw BadInput("a source's URL must hold no user name or password, since it goes on record");
  }

  std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    curl_url_get(handle_.get(), which, &text, flags);
    const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
    return text == nullptr ? "" : text;
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_{curl_url(), curl_url_cleanup};
};

Response get(const Url& url, const std::vector<std::string>& private_hosts, std::size_t most_bytes,
             long seconds) {
  const std::string host = url.part(CURLUPART_HOST);
  const std::string with_port = host + ":" + url.part(CURLUPART_PORT, CURLU_DEFAULT_PORT);
  const bool is_listed = std::ranges::any_of(private_hosts, [&](const std::string& listed) {
    return strcasecmp(listed.c_str(), host.c_str()) == 0 ||
           strcasecmp(listed.c_str(), with_port.c_str()) == 0;
  });
  std::string body;
  const auto take = [&](std::string_view bytes) {
    if (body.append(bytes).size() > most_bytes)
      throw BadInput("it is larger than {}", format_bytes(static_cast<double>(most_bytes)));
  };
  const auto vet = [&](const std::string& address) {
    if (!is_listed && !is_public_address(address))
      throw BadInput(
          "{} is a private or link-local address; only the owner can allow it, in research.private_hosts",
          one_line(with_port));
  };
  try {
    Response response =
        send({"GET",
              url.part(CURLUPART_URL),
              {{"User-Agent", "Thermite"}, {"Accept", "text/html, application/pdf, text/*, */*;q=0.1"}}},
             {.total_seconds = seconds, .on_bytes = take, .vet_address = vet});
    response.body = std::move(body);
    return response;
  } catch (const Unreachable& failure) {
    throw BadInput("{} did not answer: {}", one_line(with_port), failure.what());
  }
}

}  // namespace

bool is_public_address(const std::string& address) {
  Bytes bytes{};
  if (inet_pton(AF_INET, address.c_str(), bytes.data()) == 1) return is_public_v4(bytes.data());
  return inet_pton(AF_INET6, address.c_str(), bytes.data()) == 1 && is_public_v6(bytes.data());
}

Fetched fetch(const std::string& url, const std::vector<std::string>& private_hosts, std::size_t most_bytes) {
  const Stopwatch clock;
  Url place;
  place.go_to(url);
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    Response response = get(place, private_hosts, most_bytes,
                            std::max(1L, kMostSeconds - static_cast<long>(clock.seconds())));
    if (response.status == 200)
      return {place.part(CURLUPART_URL), std::string(find_field(response.headers, "Content-Type")),
              std::move(response.body)};
    const std::string next(find_field(response.headers, "Location"));
    if (response.status / 100 != 3 || next.empty()) throw BadInput("its server answered {}", response.status);
    place.go_to(next);
  }
  throw BadInput("it redirects more than {} times", kMostRedirects);
}

}  // namespace thermite::http
