#include "http/rate_limiter.hpp"

#include <algorithm>

namespace thermite::http {

bool RateLimiter::allows(const std::string& key, double now_seconds, double cost) {
  // A flood of new keys must not fill the memory. Forgetting the others only refills their buckets.
  constexpr std::size_t kMostKeys = 10'000;
  if (full_at_.size() >= kMostKeys) full_at_.clear();
  double& full_at = full_at_[key];
  const double after = std::max(full_at, now_seconds) + cost / per_second_;
  if ((after - now_seconds) * per_second_ > burst_ + 1e-6) return false;
  full_at = after;
  return true;
}

}  // namespace thermite::http
