#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

namespace thermite::api {

class Service;

// For any thread.
class RequestCounts {
 public:
  void add(int status, double seconds);
  std::string as_prometheus() const;

 private:
  static constexpr std::array kBucketSeconds{0.001, 0.005, 0.02, 0.1, 0.5, 2.0, 10.0, 60.0};

  std::array<std::atomic<std::uint64_t>, 6> by_class_{};
  std::array<std::atomic<std::uint64_t>, kBucketSeconds.size() + 1> by_time_{};
  std::atomic<double> seconds_ = 0;
};

// In Prometheus's text format.
std::string describe_metrics(Service& service);

}  // namespace thermite::api
