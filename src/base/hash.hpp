#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <string_view>

#include "base/files.hpp"

struct evp_md_ctx_st;

namespace thermite {

class Sha256 {
 public:
  Sha256();
  Sha256& add(std::string_view bytes);
  // Adds the length first, so that ("ab", "c") and ("a", "bc") differ.
  Sha256& add_field(std::string_view bytes);
  // Ends the hash.
  std::string hex();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);
std::string sha256_file(const fs::path& path);

std::string hmac_sha256(std::string_view key, std::string_view message);

std::string to_base64(std::string_view bytes);
// Blanks and line breaks are passed over. Nothing if it is not base64.
std::optional<std::string> from_base64(std::string_view text);

// From the kernel's generator, so fit for secrets.
std::uint64_t random_number();
std::string random_hex(std::size_t bytes);

}  // namespace thermite
