#pragma once

// Reading a URL that an agent chose, from a machine that can reach more than the agent may.

#include <cstddef>
#include <string>
#include <vector>

namespace thermite::http {

// Whether a numeric address is on the public internet. False for anything else, also for what is no address.
bool is_public_address(const std::string& address);

struct Fetched {
  std::string url;  // After redirects.
  std::string media_type;
  std::string bytes;
};

// Follows up to five redirects, for two minutes in all. Each host must be public, or among `private_hosts` as
// NAME or NAME:PORT. Throws BadInput.
Fetched fetch(const std::string& url, const std::vector<std::string>& private_hosts, std::size_t most_bytes);

}  // namespace thermite::http
