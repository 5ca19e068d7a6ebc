#pragma once

#include <string>
#include <unordered_map>

namespace thermite::http {

// A token bucket for each key. For one thread at a time.
class RateLimiter {
 public:
  RateLimiter(double per_second, double burst) : per_second_(per_second), burst_(burst) {}

  bool allows(const std::string& key, double now_seconds, double cost = 1);

 private:
  double per_second_;
  double burst_;
  std::unordered_map<std::string, double> full_at_;  // When each bucket will be full again.
};

}  // namespace thermite::http
