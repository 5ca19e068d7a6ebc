#pragma once

#include <future>
#include <thread>

#include "cli/options.hpp"

namespace thermite::cli {

// Makes sure that a daemon serves the data folder while this lives: one that does already, or else this
// process.
class OwnDaemon {
 public:
  // Returns once it listens, and throws what kept it from that.
  OwnDaemon(Options options, const std::stop_token& stop);

  bool is_ours() const { return thread_.joinable(); }
  // Until `stop`. Throws what ended our own daemon before that.
  void wait(const std::stop_token& stop);

 private:
  std::future<void> ended_;
  std::jthread thread_;
};

}  // namespace thermite::cli
