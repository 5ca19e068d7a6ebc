#pragma once

#include <sys/types.h>

#include <array>
#include <string>

#include "sandbox/spec.hpp"

namespace thermite::sandbox {

// $THERMITE_BWRAP, else bwrap on the PATH. Throws Unavailable.
fs::path find_bubblewrap();

// What bubblewrap's complaint means, and what to do about it.
std::string explain_failure(std::string_view complaint);

// A running sandbox whose init waits for requests. Nothing in it outlives this object.
class Bubblewrap {
 public:
  // Throws Unavailable.
  explicit Bubblewrap(const Spec& spec);
  Bubblewrap(const Bubblewrap&) = delete;
  Bubblewrap& operator=(const Bubblewrap&) = delete;
  ~Bubblewrap() { end(); }

  int control() const { return control_.get(); }
  // The sandbox's own /proc, /tmp and /dev/shm, to look at from outside.
  int proc() const { return proc_.get(); }
  std::array<int, 2> temporary_folders() const { return {tmp_.get(), shm_.get()}; }

 private:
  bool handshake(const Spec& spec, int info_fd, Fd release);
  void end();

  pid_t bubblewrap_ = 0;
  Fd init_;  // A pidfd.
  Fd control_;
  Fd proc_;
  Fd tmp_;
  Fd shm_;
};

}  // namespace thermite::sandbox
