#pragma once

// The requests of one client, one after another. For server.cpp only.

#include "http/link.hpp"
// clang-format off
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
// clang-format on

#include "base/clock.hpp"
#include "base/log.hpp"
#include "http/quota.hpp"
#include "http/server.hpp"

namespace thermite::http {

// What all connections share. Used on the I/O thread only.
struct Commons {
  Handler handler;
  std::array<asio::thread_pool*, 5> groups{};
  std::uint64_t wakes = 0;
  Usages usages;
  bool is_closing = false;
};

class Connection {
 public:
  Connection(asio::ip::tcp::socket socket, asio::ssl::context* tls, Commons& commons)
      : link_(std::move(socket), tls), commons_(commons) {}

  Link& link() { return link_; }
  // Since when it has waited for a request's headers, or for a client without a quota to take its answer.
  std::optional<Time::time_point> idle_since() const { return idle_since_; }

  void wake(std::uint64_t topic) {
    if (topic != topic_) return;
    is_woken_ = true;
    link_.ring();
  }

  asio::awaitable<void> serve() {
    idle_since_ = Time::now();
    link_.set_deadline(Time::now() + kHeaderTime);
    bool goes_on = co_await link_.greet();
    for (Time::duration patience = kHeaderTime; goes_on && !commons_.is_closing; patience = kIdleTime) {
      idle_since_ = Time::now();
      link_.set_deadline(Time::now() + patience);
      if (input_.empty()) goes_on = co_await link_.read_more(input_, kHeadReadBytes);
      if (goes_on) goes_on = co_await exchange();
    }
  }

 private:
  static constexpr std::chrono::seconds kHeaderTime{5};
  static constexpr std::chrono::seconds kIdleTime{75};
  static constexpr std::chrono::seconds kWriteTime{30};
  static constexpr std::size_t kLeastBytesPerSecond = 16 * kKiB;
  static constexpr std::size_t kHeadReadBytes = 4 * kKiB;

  // A request with its answer.
  struct Exchange {
    explicit Exchange(Usages& usages) : quota(usages) {}

    // True if there is a refusal, which is then the answer.
    bool refuse(std::optional<Response> refusal) {
      if (refusal) response = std::move(*refusal);
      return refusal.has_value();
    }

    Request request;
    RequestParser parser{request};
    Response response;
    Quota quota;
    std::uint64_t wakes_seen = 0;
  };

  asio::awaitable<bool> exchange() {
    const Stopwatch clock;
    Exchange now(commons_.usages);
    now.request.peer = link_.peer();
    bool is_whole = co_await read(now, false);
    idle_since_.reset();
    if (is_whole) admit(now);
    topic_ = now.response.topic;
    if (is_whole && now.response.then) is_whole = co_await read(now, true);
    link_.clear_deadline();
    if (input_.empty()) input_.shrink_to_fit();

    while (now.response.then) {
      if (now.response.waits) {
        const bool is_there = co_await wait(now);
        if (!is_there) co_return false;
      }
      const std::function<void()> work = [&now] { now.response = std::exchange(now.response.then, {})(); };
      const bool worked = co_await in_group(now, work);
      if (!worked) now.response = problem(500, "the server failed; its log has the cause");
      if (now.response.waits)
        now.refuse(commons_.is_closing ? problem(503, "the server is shutting down")
                                       : now.quota.start_waiting());
    }
    commons_.handler.observe(now.request, now.response.status, clock.seconds());
    const bool keeps_alive = is_whole && now.parser.keeps_alive() && !commons_.is_closing;
    if (!now.quota.is_held()) idle_since_ = Time::now();
    const bool sent = co_await answer(now, keeps_alive);
    if (sent && !keeps_alive && !commons_.is_closing) {
      idle_since_ = Time::time_point();
      co_await link_.take_leave(std::chrono::seconds(2));
    }
    co_return sent&& keeps_alive;
  }

  void admit(Exchange& now) const {
    const bool has_stray_body =
        !now.parser.is_whole() && (now.request.method == "GET" || now.request.method == "HEAD");
    now.response =
        has_stray_body ? problem(400, "a GET or HEAD has no body") : commons_.handler.admit(now.request);
    if (now.response.then) now.refuse(now.quota.open(now.response.account));
  }

  // The headers, or the body. If it fails, the response says why.
  asio::awaitable<bool> read(Exchange& now, bool body) {
    const Time::time_point start = Time::now();
    if (body && now.parser.awaits_continue()) {
      const std::string invitation = serialize_status(100);
      co_await link_.write(invitation, kWriteTime);
    }
    for (bool got = true; got;) {
      if (now.refuse(now.parser.take(input_)) || now.refuse(now.quota.count_body(now.parser.body_bytes())))
        co_return false;
      if (body ? now.parser.is_whole() : now.parser.has_head()) co_return true;
      link_.set_deadline(start + kHeaderTime +
                         std::chrono::seconds(now.parser.body_bytes() / kLeastBytesPerSecond));
      link_.check_deadline(Time::now());
      got = co_await link_.read_more(input_, body ? kMostReadBytes : kHeadReadBytes);
    }
    now.response = link_.has_timed_out() ? problem(408,
                                                   "the request came too slowly: headers get 5 s, and a "
                                                   "body 5 s more and 1 s for each 16 KiB")
                                         : problem(400, "the request broke off");
    co_return false;
  }

  asio::awaitable<bool> wait(const Exchange& now) {
    if (now.wakes_seen != commons_.wakes || is_woken_ || commons_.is_closing) co_return true;
    co_return co_await link_.doze(std::chrono::seconds(1));
  }

  // False if the work threw.
  asio::awaitable<bool> in_group(Exchange& now, const std::function<void()>& work) {
    now.wakes_seen = commons_.wakes;
    is_woken_ = false;
    asio::thread_pool* group = commons_.groups.at(static_cast<std::size_t>(now.response.group));
    const auto start = [group, &work](auto resume) {
      asio::post(*group, [&work, resume = std::move(resume)]() mutable {
        const bool worked = try_work(work);
        const auto home = asio::get_associated_executor(resume);
        asio::post(home, [worked, resume = std::move(resume)]() mutable { resume(worked); });
      });
    };
    return asio::async_initiate<const asio::use_awaitable_t<>&, void(bool)>(start, asio::use_awaitable);
  }

  static bool try_work(const std::function<void()>& work) try {
    work();
    return true;
  } catch (const std::exception& failure) {
    write_log(LogLevel::error, "a request failed: {}", failure.what());
    return false;
  }

  asio::awaitable<bool> answer(Exchange& now, bool keeps_alive) {
    Framing framing = Framing::length;
    if (now.response.source) framing = now.parser.is_http_11() ? Framing::chunks : Framing::close;
    const bool has_body = now.request.method != "HEAD";
    std::string output = serialize_head(now.response, framing, keeps_alive);
    if (has_body) output += now.response.body;
    bool is_well = co_await link_.write(output, kWriteTime);

    Chunk chunk{.is_last = !now.response.source || !has_body};
    const std::function<void()> pull = [&chunk, &now] { chunk = now.response.source(); };
    // A stream that fails ends without its last chunk, so the client knows that it is not whole.
    while (is_well && !chunk.is_last) {
      is_well = co_await in_group(now, pull);
      if (!is_well || commons_.is_closing) co_return false;
      output = framing == Framing::chunks ? serialize_chunk(chunk) : chunk.bytes;
      if (!output.empty()) {
        is_well = co_await link_.write(output, kWriteTime);
      } else if (!chunk.is_last) {
        is_well = co_await wait(now);
      }
    }
    co_return is_well;
  }

  Link link_;
  Commons& commons_;
  std::string input_;  // Read, but not yet parsed.
  std::optional<Time::time_point> idle_since_;
  std::uint64_t topic_ = 0;
  bool is_woken_ = false;  // For its topic, since its last work began.
};

}  // namespace thermite::http
