#include "base/hash.hpp"

#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sys/random.h>

#include <array>

#include "base/error.hpp"

namespace thermite {
namespace {

void require(bool worked) {
  if (!worked) throw Error("OpenSSL cannot compute SHA-256");
}

using Digest = std::array<unsigned char, 32>;

std::string to_hex(const Digest& digest) {
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* space_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

Sha256& Sha256::add(std::string_view bytes) {
  require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  return *this;
}

Sha256& Sha256::add_field(std::string_view bytes) { return add(fmt::format("{}:", bytes.size())).add(bytes); }

std::string Sha256::hex() {
  Digest digest{};
  require(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) == 1);
  return to_hex(digest);
}

std::string sha256(std::string_view bytes) { return Sha256().add(bytes).hex(); }

std::string sha256_file(const fs::path& path) {
  const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
  Sha256 hash;
  for (std::string chunk; !(chunk = read_up_to(file.get(), 65536)).empty();) hash.add(chunk);
  return hash.hex();
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  Digest digest{};
  require(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(message), message.size(),
               digest.data(), nullptr) != nullptr);
  return to_hex(digest);
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(space_of(text), bytes_of(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == ' ' || c == '\r' || c == '\n'; });
  const std::size_t padding = digits.size() - std::min(digits.find('='), digits.size());
  if (digits.size() % 4 != 0 || padding > 2 || (padding > 0 && digits.back() != '=')) return std::nullopt;
  std::string bytes(digits.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(space_of(bytes), bytes_of(digits), static_cast<int>(digits.size())) < 0)
    return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (getrandom(&number, sizeof number, 0) != sizeof number) throw_errno("draw a random number");
  return number;
}

std::string random_hex(std::size_t bytes) {
  std::string text;
  while (text.size() < 2 * bytes) text += fmt::format("{:016x}", random_number());
  text.resize(2 * bytes);
  return text;
}

}  // namespace thermite
