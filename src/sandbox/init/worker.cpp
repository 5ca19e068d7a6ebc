#include "sandbox/init/worker.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <string_view>

#include "sandbox/init/confinement.hpp"

namespace thermite::sandbox::init {
namespace {

using protocol::Event;

constexpr int kPipeBytes = 1 << 20;

// Sends a frame through a pipe that does not block.
class FrameSender {
 public:
  explicit FrameSender(int file) : file_(file), size_(lseek(file, 0, SEEK_END)) {
    header_size_ = std::snprintf(header_.data(), header_.size(), "%lld\n", static_cast<long long>(size_));
  }

  bool done() const { return header_size_ == 0 && offset_ == size_; }

  // False if the worker has closed its input.
  bool pump(int pipe) {
    if (header_size_ > 0) {
      if (write(pipe, header_.data(), header_size_) < 0) return errno == EAGAIN;
      header_size_ = 0;
    }
    // splice lends the pages to the pipe, so little of the clock goes to our copying.
    while (offset_ < size_) {
      if (splice(file_, &offset_, pipe, nullptr, size_ - offset_, SPLICE_F_NONBLOCK) <= 0)
        return errno == EAGAIN;
    }
    return true;
  }

 private:
  int file_;
  off_t size_;
  off_t offset_ = 0;
  std::array<char, 24> header_{};
  std::size_t header_size_ = 0;
};

class FrameReceiver {
 public:
  enum class State { waiting, done, closed, malformed, too_large };

  FrameReceiver(int file, std::uint64_t limit) : file_(file), limit_(limit) {}

  State pump(int pipe) {
    while (!has_header_) {
      const ssize_t count = read(pipe, &header_[filled_], header_.size() - filled_);
      if (count <= 0) return count == 0 ? State::closed : State::waiting;
      filled_ += count;
      if (const State state = parse_header(); state != State::waiting) return state;
    }
    while (missing_ > 0) {
      const ssize_t count = splice(pipe, nullptr, file_, nullptr, missing_, SPLICE_F_NONBLOCK);
      if (count <= 0) return count == 0 ? State::closed : State::waiting;
      missing_ -= count;
    }
    return State::done;
  }

 private:
  State parse_header() {
    const char* const end = header_.data() + filled_;
    const auto [after, error] = std::from_chars(header_.data(), end, missing_);
    if (error != std::errc()) return State::malformed;
    if (after == end) return filled_ < header_.size() ? State::waiting : State::malformed;
    if (*after != '\n') return State::malformed;
    if (missing_ > limit_) return State::too_large;
    const std::size_t early = end - after - 1;
    if (early > missing_) return State::malformed;
    if (write(file_, after + 1, early) < 0) end_sandbox(1);
    missing_ -= early;
    has_header_ = true;
    return State::waiting;
  }

  int file_;
  std::uint64_t limit_;
  std::array<char, 24> header_{};
  std::size_t filled_ = 0;
  bool has_header_ = false;
  std::uint64_t missing_ = 0;
};

}  // namespace

protocol::Reply Worker::start(Launch launch, int log_fd, int filter_fd) {
  static std::array<sock_filter, BPF_MAXINSNS> instructions;
  const ssize_t filter_bytes = pread(filter_fd, instructions.data(), sizeof instructions, 0);
  const sock_fprog filter{static_cast<unsigned short>(filter_bytes / sizeof(sock_filter)),
                          instructions.data()};
  std::array<int, 2> input{};
  std::array<int, 2> output{};
  if (pipe2(input.data(), O_CLOEXEC) != 0 || pipe2(output.data(), O_CLOEXEC) != 0) end_sandbox(1);
  to_worker_ = input[1];
  from_worker_ = output[0];
  output_closed_ = false;
  for (const int fd : {to_worker_, from_worker_}) {
    fcntl(fd, F_SETFL, O_NONBLOCK);
    fcntl(fd, F_SETPIPE_SZ, kPipeBytes);
  }
  launch.standard_fds = {input[0], output[1], log_fd};
  launch.filter = &filter;
  const bool started = processes_.start(launch);
  const int start_error = errno;
  close(input[0]);
  close(output[1]);
  if (!started) return {.event = stop(Event::cannot_start).event, .status = start_error};

  for (std::string_view expected = "READY\n"; !expected.empty();) {
    char letter = 0;
    const ssize_t count = read(from_worker_, &letter, 1);
    output_closed_ = count == 0;
    if (count > 0 && letter != expected.front()) return stop(Event::bad_frame);
    if (count > 0) expected.remove_prefix(1);
    if (count <= 0 && !wait(false)) return stop(Event::ended);
  }
  return freeze(processes_.started_ns());
}

bool Worker::wait(bool sending) {
  return processes_.wait(output_closed_ ? -1 : from_worker_, sending ? to_worker_ : -1);
}

protocol::Reply Worker::exchange(int request_fd, int reply_fd, std::uint64_t max_reply_bytes) {
  using State = FrameReceiver::State;
  FrameSender sender(request_fd);
  FrameReceiver receiver(reply_fd, max_reply_bytes);
  const std::uint64_t start_ns = now_ns();
  bool input_open = sender.pump(to_worker_);
  kill(-1, SIGCONT);
  while (wait(input_open && !sender.done())) {
    input_open = input_open && sender.pump(to_worker_);
    const State state = receiver.pump(from_worker_);
    if (state == State::done) return sender.done() ? freeze(start_ns) : stop(Event::bad_frame);
    if (state == State::malformed) return stop(Event::bad_frame);
    if (state == State::too_large) return stop(Event::reply_too_large);
    output_closed_ = state == State::closed;
  }
  return stop(Event::ended);
}

protocol::Reply Worker::freeze(std::uint64_t since_ns) {
  kill(-1, SIGSTOP);
  const std::uint64_t wall_ns = now_ns() - since_ns;
  return {.event = Event::answered, .wall_ns = wall_ns, .cpu_ns = processes_.cpu_ns()};
}

protocol::Reply Worker::stop(Event event) {
  const protocol::Reply reply = processes_.finish(event);
  close(to_worker_);
  close(from_worker_);
  to_worker_ = from_worker_ = -1;
  return reply;
}

}  // namespace thermite::sandbox::init
