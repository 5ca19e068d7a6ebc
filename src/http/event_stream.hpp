#pragma once

// Server-sent events, as a client reads them.

#include <functional>
#include <string>
#include <string_view>

namespace thermite::http {

class EventReader {
 public:
  // Gets an event as it came, with its blank line, and its data. A comment has none.
  using Listener = std::function<void(std::string_view whole, const std::string& data)>;

  // Throws Error for an event of over 16 MiB.
  void add(std::string_view bytes, const Listener& listener);

 private:
  std::string unread_;
  std::size_t line_start_ = 0;
  std::string data_;
};

}  // namespace thermite::http
