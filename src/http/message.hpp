#pragma once

// HTTP as plain values, so that no user of this folder sees Beast or libcurl.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "http/url.hpp"

namespace thermite::http {

using Fields = std::vector<std::pair<std::string, std::string>>;

// The first with this name, in any case. Empty if there is none.
std::string_view find_field(const Fields& fields, std::string_view name);

struct Request {
  std::string method;
  std::string target;  // For the client, the whole URL.
  Fields headers;
  std::string body;
  std::string peer;  // Its address.

  std::string_view header(std::string_view name) const { return find_field(headers, name); }
  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  // Decoded. Throws BadInput.
  Fields query() const;
};

// Each group has threads of its own, so that slow work cannot hold up quick work.
enum class Threads {
  read,
  write,
  upload,    // Work in proportion to what was sent.
  slow,      // Work in proportion to what is stored.
  transfer,  // May wait for another machine, or take minutes.
};

struct Chunk {
  std::string bytes;  // If empty, the source is asked again after the next wake, or within a second.
  bool is_last = false;
};
using Source = std::function<Chunk()>;

// Whose quota a request takes.
struct Account {
  std::string name;  // Empty without a token.
  bool is_owner = false;
};

struct Response {
  int status = 200;
  Fields headers;
  std::string body;
  Source source;  // In place of a body.

  // If set, this is no answer yet: once the request's body is in, a thread of `group` calls it for one.
  std::function<Response()> then;
  Threads group = Threads::read;  // For `source` too.
  // With `then`: first wait for the next wake, or a second at most. With `source`: it may never end.
  bool waits = false;
  Account account;
  // In the first answer to a request: if not 0, a wake for this topic ends its waits too.
  std::uint64_t topic = 0;
};

inline Response later(Threads group, std::function<Response()> then, bool waits = false) {
  return {.then = std::move(then), .group = group, .waits = waits};
}

std::string_view status_text(int status);
// An RFC 9457 document.
Response problem(int status, std::string_view detail);

}  // namespace thermite::http
