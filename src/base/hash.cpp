#include "base/hash.hpp"

#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/random.h>

#include <array>

#include "base/error.hpp"

namespace thermite {
namespace {

void require(bool worked) {
  if (!worked) throw Error("OpenSSL cannot compute SHA-256");
}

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
  std::array<unsigned char, 32> digest{};
  require(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) == 1);
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

std::string sha256(std::string_view bytes) { return Sha256().add(bytes).hex(); }

std::string sha256_file(const fs::path& path) {
  const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
  Sha256 hash;
  for (std::string chunk; !(chunk = read_up_to(file.get(), 65536)).empty();) hash.add(chunk);
  return hash.hex();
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
