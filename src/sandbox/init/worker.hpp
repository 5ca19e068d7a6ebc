#pragma once

// Init's side of the worker protocol (docs/workers.md).

#include "sandbox/init/processes.hpp"

namespace thermite::sandbox::init {

class Worker {
 public:
  explicit Worker(Processes& processes) : processes_(processes) {}

  protocol::Reply start(Launch launch, int log_fd, int filter_fd);
  protocol::Reply exchange(int request_fd, int reply_fd, std::uint64_t max_reply_bytes);
  protocol::Reply stop(protocol::Event event);

 private:
  protocol::Reply freeze(std::uint64_t since_ns);
  bool wait(bool sending);

  Processes& processes_;
  int to_worker_ = -1;
  int from_worker_ = -1;
  bool output_closed_ = false;
};

}  // namespace thermite::sandbox::init
