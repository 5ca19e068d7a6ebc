#include "http/server.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <thread>

#include "base/error.hpp"
#include "http/connection.hpp"
// clang-format off
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
// clang-format on

namespace thermite::http {
namespace {

using asio::ip::tcp;

constexpr std::chrono::milliseconds kTick{250};
constexpr std::chrono::seconds kGraceTime{2};

std::optional<asio::ssl::context> make_tls(const ServerOptions& options) try {
  if (options.tls_certificate.empty()) return std::nullopt;
  asio::ssl::context tls(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  // Or OpenSSL would ask on the terminal.
  tls.set_password_callback([](std::size_t, asio::ssl::context::password_purpose) { return std::string(); });
  tls.use_certificate_chain_file(options.tls_certificate);
  tls.use_private_key_file(options.tls_key, asio::ssl::context::pem);
  return tls;
} catch (const boost::system::system_error& failure) {
  throw BadInput("cannot use {} and {} as a PEM certificate and its unencrypted key ({})",
                 options.tls_certificate, options.tls_key, failure.what());
}

}  // namespace

class Server::Listener {
 public:
  explicit Listener(const ServerOptions& options) : tls_(make_tls(options)) {
    try {
      const tcp::endpoint endpoint =
          *tcp::resolver(io_).resolve(options.host, std::to_string(options.port)).begin();
      acceptor_ = tcp::acceptor(io_, endpoint);
    } catch (const boost::system::system_error& failure) {
      throw BadInput("cannot listen on {}: {}", format_address(options.host, options.port),
                     failure.code().message());
    }
    port_ = acceptor_.local_endpoint().port();
  }

  int port() const { return port_; }

  void run(Handler handler, const std::stop_token& stop) {
    // Work that waits for a lock or a remote needs more threads than work that only computes.
    asio::thread_pool reads(std::clamp(std::thread::hardware_concurrency(), 2U, 4U));
    asio::thread_pool writes(2);
    asio::thread_pool uploads(3);
    asio::thread_pool slow(3);
    asio::thread_pool transfers(3);
    commons_ = {std::move(handler), {&reads, &writes, &uploads, &slow, &transfers}};
    asio::co_spawn(io_, accept(), asio::detached);
    asio::co_spawn(io_, keep_time(stop), asio::detached);
    io_.run();
  }

  void wake() {
    if (is_waking_.exchange(true)) return;
    asio::post(io_, [this] {
      is_waking_ = false;
      ++commons_.wakes;
      for (Connection& connection : connections_) connection.link().ring();
    });
  }

  void wake(std::uint64_t topic) {
    asio::post(io_, [this, topic] {
      for (Connection& connection : connections_) connection.wake(topic);
    });
  }

 private:
  using Connections = std::list<Connection>;

  asio::awaitable<void> accept() {
    asio::steady_timer pause(io_);
    while (acceptor_.is_open()) {
      boost::system::error_code error;
      tcp::socket socket(io_);
      co_await acceptor_.async_accept(socket, asio::redirect_error(asio::use_awaitable, error));
      // Others wait in the kernel's queue meanwhile.
      while (!error && connections_.size() >= kMostConnections && !drop_an_idle_client()) {
        pause.expires_after(kTick / 10);
        co_await pause.async_wait(asio::use_awaitable);
      }
      if (!error) {
        const auto connection =
            connections_.emplace(connections_.end(), std::move(socket), tls_ ? &*tls_ : nullptr, commons_);
        asio::co_spawn(io_, serve(connection), asio::detached);
      } else {
        // Out of descriptors, most likely.
        pause.expires_after(kTick);
        co_await pause.async_wait(asio::use_awaitable);
      }
    }
  }

  // So that those who say nothing, or say it slowly, cannot keep others out. Each first gets a tick to speak.
  bool drop_an_idle_client() {
    const auto since = [](Connection& connection) {
      return connection.link().has_timed_out() ? Time::time_point::max()
                                               : connection.idle_since().value_or(Time::time_point::max());
    };
    const auto longest = std::ranges::min_element(connections_, {}, since);
    if (since(*longest) > Time::now() - kTick) return false;
    longest->link().drop();
    return true;
  }

  asio::awaitable<void> serve(Connections::iterator connection) {
    try {
      co_await connection->serve();
    } catch (const std::exception& failure) {
      write_log(LogLevel::error, "a connection failed: {}", failure.what());
    }
    connections_.erase(connection);
  }

  asio::awaitable<void> keep_time(std::stop_token stop) {
    asio::steady_timer timer(io_);
    Time::time_point end = Time::time_point::max();
    while (Time::now() < end && !(commons_.is_closing && connections_.empty())) {
      timer.expires_after(commons_.is_closing ? kTick / 25 : kTick);
      co_await timer.async_wait(asio::use_awaitable);
      if (stop.stop_requested() && !std::exchange(commons_.is_closing, true)) {
        end = Time::now() + kGraceTime;
        acceptor_.close();
        wake();
      }
      for (Connection& connection : connections_) {
        connection.link().check_deadline(Time::now());
        if (commons_.is_closing && connection.idle_since()) connection.link().drop();
      }
    }
    io_.stop();
  }

  // Coroutines die with `io_`, and connections' sockets need it, hence this order.
  std::optional<asio::ssl::context> tls_;
  Commons commons_;
  asio::io_context io_{1};
  Connections connections_;
  tcp::acceptor acceptor_{io_};
  int port_ = 0;
  std::atomic<bool> is_waking_ = false;
};

Server::Server(const ServerOptions& options) : listener_(std::make_unique<Listener>(options)) {}

Server::~Server() = default;

int Server::port() const { return listener_->port(); }

void Server::run(Handler handler, const std::stop_token& stop) { listener_->run(std::move(handler), stop); }

void Server::wake() { listener_->wake(); }

void Server::wake(std::uint64_t topic) { listener_->wake(topic); }

}  // namespace thermite::http
