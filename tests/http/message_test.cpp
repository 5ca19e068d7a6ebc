#include "http/message.hpp"

#include <random>

#include "base/hash.hpp"
#include "http/client.hpp"
#include "http/rate_limiter.hpp"
#include "support/support.hpp"

namespace thermite::http {
namespace {

TEST(Encodings, AnyBytesSurviveAQueryAndBase64) {
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    std::string bytes(random() % 20, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    EXPECT_EQ((Request{.target = "/?a=" + percent_encode(bytes) + "&b"}.query()),
              (Fields{{"a", bytes}, {"b", ""}}));
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  }
  for (const char* bad : {"a", "a===", "ab=c", "ab!?"}) EXPECT_FALSE(from_base64(bad)) << bad;
  for (const char* bad : {"/?%", "/?%4", "/?%-1"})
    EXPECT_THROW(Request{.target = bad}.query(), BadInput) << bad;
}

TEST(Addresses, AreReadWholeOrNotAtAll) {
  EXPECT_EQ(parse_address("[::1]:80").value_or(Address{}).host, "::1");
  EXPECT_EQ(parse_address("Lab:80").value_or(Address{}).port, 80);
  for (const char* bad : {"", ":80", "a:", "a:65536", "[::1", "[::1]x", "a b", "a/b", "a@b", "::1"})
    EXPECT_FALSE(parse_address(bad)) << bad;
  EXPECT_FALSE(is_loopback("127.example.org"));
  EXPECT_EQ(host_of("https://localhost:1@example.org/x@y"), "example.org");
  EXPECT_EQ(host_of("file:///etc"), "");
}

TEST(Addresses, OnlyAnSshUserIsNoCredential) {
  for (const char* url : {"https://token@host/r", "ssh://me:pw@host/r"})
    EXPECT_TRUE(has_credentials(url)) << url;
  for (const char* url : {"ssh://git@host:22/r", "git@host:r", "https://host/a@b"})
    EXPECT_FALSE(has_credentials(url)) << url;
}

TEST(Rates, ABurstPassesAndThenOnlyTheRate) {
  RateLimiter limiter(10, 20);
  int allowed = 0;
  for (int i = 0; i <= 5000; ++i) allowed += limiter.allows("a", i / 1000.0) ? 1 : 0;
  EXPECT_EQ(allowed, 70);
  EXPECT_TRUE(limiter.allows("b", 5));
}

}  // namespace
}  // namespace thermite::http
