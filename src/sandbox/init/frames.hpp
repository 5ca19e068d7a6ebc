#pragma once

// A frame of the worker protocol: its length in decimal, a newline, and its bytes.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstdio>

namespace thermite::sandbox::init {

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

// Moves one frame from such a pipe into a file.
class FrameReceiver {
 public:
  enum class State { waiting, done, closed, malformed, too_large, unstored };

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
    if (write(file_, after + 1, early) < 0) return State::unstored;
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

}  // namespace thermite::sandbox::init
