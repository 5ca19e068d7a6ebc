#pragma once

// The requests of one client, one after another. For server.cpp only.

#include "http/link.hpp"
// clang-format off
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
// clang-format on

#include <map>

#include "base/clock.hpp"
#include "base/log.hpp"
#include "http/server.hpp"

namespace thermite::http {

namespace beast_http = boost::beast::http;

// What all connections share. Used on the I/O thread only.
struct Commons {
  Handler handler;
  std::array<asio::thread_pool*, 5> lanes{};
  std::uint64_t wakes = 0;
  std::map<std::string, std::size_t> body_bytes;  // Of the requests under way, by account.
  bool is_closing = false;
};

class Connection {
 public:
  Connection(asio::ip::tcp::socket socket, asio::ssl::context* tls, Commons& commons)
      : link_(std::move(socket), tls), commons_(commons) {}

  Link& link() { return link_; }
  // Since when it has been waiting for a request's headers, if it is.
  std::optional<Time::time_point> idle_since() const { return idle_since_; }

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
  using Parser = beast_http::request_parser<beast_http::string_body>;

  static constexpr std::chrono::seconds kHeaderTime{5};
  static constexpr std::chrono::seconds kIdleTime{75};
  static constexpr std::chrono::seconds kWriteTime{30};
  static constexpr std::size_t kLeastBytesPerSecond = 16 * kKiB;
  static constexpr std::size_t kHeadReadBytes = 4 * kKiB;
  static constexpr std::size_t kBodyReadBytes = 64 * kKiB;
  static constexpr std::size_t kMostBytesUnderWay = 3 * kMostBodyBytes;

  // A request with its answer.
  struct Exchange {
    explicit Exchange(std::size_t& account) : bytes_under_way(&account) {}
    Exchange(const Exchange&) = delete;
    ~Exchange() { *bytes_under_way -= counted_bytes; }

    Parser parser;
    Request request;
    Response response;
    std::size_t* bytes_under_way;
    std::size_t counted_bytes = 0;
    std::uint64_t wakes_seen = 0;
  };

  asio::awaitable<bool> exchange() {
    const Stopwatch clock;
    Exchange now(commons_.body_bytes[""]);
    now.request.peer = link_.peer();
    now.parser.header_limit(kMostHeaderBytes);
    now.parser.body_limit(kMostBodyBytes);
    bool is_whole = co_await read(now, false);
    idle_since_.reset();
    if (is_whole) admit(now);
    if (is_whole && now.response.then) is_whole = co_await read(now, true);
    link_.clear_deadline();
    if (input_.empty()) input_.shrink_to_fit();

    while (now.response.then) {
      if (now.response.waits) {
        const bool is_there = co_await wait(now);
        if (!is_there) co_return false;
      }
      const std::function<void()> work = [&now] { now.response = std::exchange(now.response.then, {})(); };
      const bool worked = co_await in_lane(now, work);
      if (!worked) now.response = problem(500, "the server failed; its log has the cause");
      if (now.response.waits && commons_.is_closing)
        now.response = problem(503, "the server is shutting down");
    }
    commons_.handler.observe(now.request, now.response.status, clock.seconds());
    const bool keeps_alive = is_whole && now.parser.is_done() && now.parser.keep_alive() &&
                             now.parser.get().version() == 11 && !commons_.is_closing;
    const bool sent = co_await answer(now, keeps_alive);
    if (sent && !keeps_alive && !commons_.is_closing) {
      idle_since_ = Time::time_point();
      co_await link_.take_leave(std::chrono::seconds(2));
    }
    co_return sent&& keeps_alive;
  }

  void admit(Exchange& now) const {
    const auto& message = now.parser.get();
    now.request.method = message.method_string();
    now.request.target = message.target();
    for (const auto& field : message) now.request.headers.emplace_back(field.name_string(), field.value());
    const bool has_stray_body =
        !now.parser.is_done() && (now.request.method == "GET" || now.request.method == "HEAD");
    now.response =
        has_stray_body ? problem(400, "a GET or HEAD has no body") : commons_.handler.admit(now.request);
    now.bytes_under_way = &commons_.body_bytes[now.response.account];
  }

  // The headers, or the body. If it fails, the response says why.
  asio::awaitable<bool> read(Exchange& now, bool body) {
    const Time::time_point start = Time::now();
    if (body && !now.parser.is_done() && boost::beast::iequals(now.request.header("Expect"), "100-continue"))
      co_await link_.write("HTTP/1.1 100 Continue\r\n\r\n", kWriteTime);
    now.parser.eager(body);
    while (body ? !now.parser.is_done() : !now.parser.is_header_done()) {
      boost::system::error_code error = beast_http::error::need_more;
      if (!input_.empty()) input_.erase(0, now.parser.put(asio::buffer(input_), error));
      if (!error) continue;
      if (!accepts(now, error)) co_return false;
      link_.set_deadline(start + kHeaderTime +
                         std::chrono::seconds(now.counted_bytes / kLeastBytesPerSecond));
      link_.check_deadline(Time::now());
      const bool got = co_await link_.read_more(input_, body ? kBodyReadBytes : kHeadReadBytes);
      if (got) continue;
      now.response = link_.has_timed_out() ? problem(408,
                                                     "the request came too slowly: headers get 5 s, and a "
                                                     "body 5 s more and 1 s for each 16 KiB")
                                           : problem(400, "the request broke off");
      co_return false;
    }
    if (body) now.request.body = std::move(now.parser.get().body());
    co_return !body || accepts(now, {});
  }

  bool accepts(Exchange& now, const boost::system::error_code& error) const {
    const std::size_t bytes = now.request.body.size() + now.parser.get().body().size();
    *now.bytes_under_way += bytes - std::exchange(now.counted_bytes, bytes);
    if (error == beast_http::error::body_limit) {
      now.response = problem(413, "a request's body may have 12 MiB");
    } else if (error == beast_http::error::header_limit ||
               input_.size() > kMostHeaderBytes + kBodyReadBytes) {
      now.response = problem(431, "a request's target and headers may have 16 KiB");
    } else if (error && error != beast_http::error::need_more) {
      now.response = problem(400, "this is not valid HTTP/1.1: " + error.message());
    } else if (bytes > kBodyReadBytes && *now.bytes_under_way > kMostBytesUnderWay) {
      now.response = problem(429, "this token has too many large requests under way");
    } else {
      return true;
    }
    return false;
  }

  asio::awaitable<bool> wait(const Exchange& now) {
    if (now.wakes_seen != commons_.wakes || commons_.is_closing) co_return true;
    co_return co_await link_.doze(std::chrono::seconds(1));
  }

  // False if the work threw.
  asio::awaitable<bool> in_lane(Exchange& now, const std::function<void()>& work) {
    now.wakes_seen = commons_.wakes;
    asio::thread_pool* lane = commons_.lanes.at(static_cast<std::size_t>(now.response.lane));
    const auto start = [lane, &work](auto resume) {
      asio::post(*lane, [&work, resume = std::move(resume)]() mutable {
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

  static std::string head_of(const Response& response, bool keeps_alive, bool is_chunked) {
    std::string head = fmt::format("HTTP/1.1 {} {}\r\nX-Content-Type-Options: nosniff\r\n", response.status,
                                   status_text(response.status));
    if (find_field(response.headers, "Cache-Control").empty()) head += "Cache-Control: no-store\r\n";
    for (const auto& [name, value] : response.headers)
      head += fmt::format("{}: {}\r\n", name, value.substr(0, value.find_first_of("\r\n")));
    if (!response.source) head += fmt::format("Content-Length: {}\r\n", response.body.size());
    if (is_chunked) head += "Transfer-Encoding: chunked\r\n";
    return head + (keeps_alive ? "\r\n" : "Connection: close\r\n\r\n");
  }

  asio::awaitable<bool> answer(Exchange& now, bool keeps_alive) {
    const bool is_chunked = now.response.source && now.parser.get().version() == 11;
    const bool has_body = now.request.method != "HEAD";
    std::string output = head_of(now.response, keeps_alive, is_chunked);
    if (has_body) output += now.response.body;
    bool is_well = co_await link_.write(output, kWriteTime);

    Chunk chunk{.is_last = !now.response.source || !has_body};
    const std::function<void()> pull = [&chunk, &now] { chunk = now.response.source(); };
    // A stream that fails ends without its last chunk, so the client knows that it is not whole.
    while (is_well && !chunk.is_last) {
      is_well = co_await in_lane(now, pull);
      if (!is_well || commons_.is_closing) co_return false;
      output = is_chunked && !chunk.bytes.empty()
                   ? fmt::format("{:x}\r\n{}\r\n", chunk.bytes.size(), chunk.bytes)
                   : chunk.bytes;
      if (is_chunked && chunk.is_last) output += "0\r\n\r\n";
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
};

}  // namespace thermite::http
