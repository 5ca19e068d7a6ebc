#pragma once

// One request to one provider, and whose fault it is if it fails.

#include <functional>
#include <stop_token>

#include "agents/lanes/model_routing.hpp"
#include "agents/wire/dialect.hpp"
#include "http/client.hpp"

namespace thermite::agents {

struct ModelCall {
  Model model;
  std::string key;
  http::Fields login_headers;  // With a log-in: what its provider needs besides the token.
  Json body;
  http::Fields headers;       // The agent's. Those that steer the provider's cache and features pass.
  bool has_answered = false;  // In this session, so its URL and its name are right.
  std::stop_token stop;
  // Each event of a stream as it came, with the reply so far. May throw Cancelled, like `on_wait`.
  std::function<void(std::string_view event, const Reply&)> on_event;
  std::function<void()> on_wait;
  std::function<http::Response(const http::Request&, const http::ClientOptions&)> send = http::send;
};

// What a provider's error is about, beyond its status.
enum class ErrorCause { other, no_credit, bad_key, busy, too_long };

struct Answer {
  Reply reply;       // Its usage is estimated if the provider gave none, and empty if it did no work.
  std::string body;  // If that was not a stream.
  std::optional<Fault> fault;
  int rejection = 0;  // The status, if the request itself was wrong.
  ErrorCause cause = ErrorCause::other;
  std::string complaint;
  bool was_cancelled = false;
};

// Only a provider's status and its own error object make a fault: never what an agent or a model says.
Answer ask(const ModelCall& call);

}  // namespace thermite::agents
