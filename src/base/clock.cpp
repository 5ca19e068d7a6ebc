#include "base/clock.hpp"

#include <fmt/compile.h>

#include <condition_variable>
#include <mutex>

namespace thermite {
namespace {

class SystemClock : public Clock {
 public:
  std::int64_t now_ms() const override {
    const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::milliseconds>(since_epoch).count();
  }
};

}  // namespace

const Clock& system_clock() {
  static const SystemClock clock;
  return clock;
}

std::string format_time(std::int64_t unix_ms) {
  // Not gmtime, which takes a lock.
  using namespace std::chrono;
  const sys_time<milliseconds> time{milliseconds(unix_ms)};
  const year_month_day date(floor<days>(time));
  const hh_mm_ss clock(floor<seconds>(time) - floor<days>(time));
  return fmt::format(FMT_COMPILE("{}-{:02}-{:02}T{:02}:{:02}:{:02}Z"), static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

bool sleep_for(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds),
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace thermite
