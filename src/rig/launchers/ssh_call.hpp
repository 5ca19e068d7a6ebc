#pragma once

// One connection by the user's own `ssh`, which runs one step of ssh_host.sh.

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/process.hpp"

namespace thermite::rig {

struct SshHost {
  std::string name;                  // As `ssh` takes it.
  std::vector<std::string> options;  // For `ssh`, such as the user and the port.
  std::string folder;                // On the host. Empty for the default.
  std::string id;                    // Of our part of that folder.
};

// Its methods throw BadInput if the host refuses us, Error if the connection fails, and Cancelled.
class SshCall {
 public:
  // `forward` is an argument for `ssh -R`, or empty.
  SshCall(const SshHost& host, const std::vector<std::string>& step, const std::string& forward,
          std::stop_token stop);

  // For a call that passes to another thread.
  void obey(std::stop_token stop) { stop_ = std::move(stop); }
  // Input for the step. What it no longer reads is dropped, and `hear` then says why.
  void send(std::string_view bytes);
  void end_input();
  // The text that the step said with this word, if it did within that time.
  std::optional<std::string> hear(std::string_view word, double seconds);
  // As `hear`, but silence is an error.
  std::string await(std::string_view word);

 private:
  // Takes in what was printed. True if there is room for input.
  bool pump(bool has_input);
  std::optional<std::string> said(std::string_view word) const;
  [[noreturn]] void explain_exit(int status) const;

  std::string host_;
  std::stop_token stop_;
  Fd input_;
  Fd output_;
  Fd errors_;
  std::string printed_;
  std::string complaints_;
  std::optional<Child> ssh_;
};

}  // namespace thermite::rig
