#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace thermite {

// A failure of ours or of the machine. Every message is a sentence that a user can act on.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// What the user gave us is wrong, so trying again cannot help.
class BadInput : public Error {
 public:
  using Error::Error;
};

class NotFound : public BadInput {
 public:
  using BadInput::BadInput;
};

// What was asked is well formed, but not possible in the present state.
class Conflict : public BadInput {
 public:
  using BadInput::BadInput;
};

// The work was called off through its stop token.
class Cancelled : public Error {
 public:
  Cancelled() : Error("the work was interrupted") {}
};

// Throws Error("cannot <action> <subject>: <errno's text>").
[[noreturn]] void throw_errno(std::string_view action, std::string_view subject = {});

}  // namespace thermite
