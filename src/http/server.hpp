#pragma once

// An HTTP/1.1 server. One thread does all input and output, and hands work to the groups of `Threads`.
// A request that waits, or a stream with nothing to say, holds no thread.

#include <memory>
#include <stop_token>

#include "http/codec.hpp"

namespace thermite::http {

struct ServerOptions {
  std::string host;
  int port = 0;                 // Zero: any that is free.
  std::string tls_certificate;  // PEM files. Both or neither.
  std::string tls_key;
};

// Both are called on the I/O thread, so they must not block.
struct Handler {
  // Gets the request without its body. That is read only for an answer from `later`, whose function may keep
  // the reference.
  std::function<Response(const Request&)> admit;
  std::function<void(const Request&, int status, double seconds)> observe;
};

class Server {
 public:
  // Listens at once. Throws BadInput.
  explicit Server(const ServerOptions& options);
  ~Server();

  int port() const;
  // Once stopped, gives the answers under way two seconds.
  void run(Handler handler, const std::stop_token& stop);
  // From any thread: something has changed, so whoever waits should look again.
  void wake();
  // The same for only the request with this topic, for news that comes many times a second.
  void wake(std::uint64_t topic);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace thermite::http
