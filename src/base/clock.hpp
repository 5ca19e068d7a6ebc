#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>

namespace thermite {

// The time of day, as an interface so that a simulation can move it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual std::int64_t now_ms() const = 0;
};

const Clock& system_clock();

// "2026-01-31T09:30:00Z"
std::string format_time(std::int64_t unix_ms);

// False if it was stopped.
bool sleep_for(double seconds, const std::stop_token& stop);

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace thermite
