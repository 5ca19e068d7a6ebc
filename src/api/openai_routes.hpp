#pragma once

// OpenAI's API at /v1, for the models that the daemon serves itself. A hosted model is never offered here,
// since that would lend out its key.

#include <atomic>
#include <list>

#include "api/service.hpp"

namespace thermite::api {

// From /v1/ on. Empty if the request is for something else.
std::string_view openai_path(const http::Request& request);

class OpenAiRoutes {
 public:
  OpenAiRoutes(Service& service, http::Server& server) : service_(service), server_(server) {}

  // On the I/O thread. Throws Problem.
  http::Response admit(const http::Request& request, const Caller& caller);

 private:
  class Forwarder;
  struct Errand {
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  http::Response list_models(const std::string& name);
  http::Response start_forwarder(const http::Request& request, const Caller& caller, std::uint64_t topic);

  Service& service_;
  http::Server& server_;
  std::uint64_t topics_ = 0;

  std::mutex mutex_;  // Guards all below.
  std::list<Errand> errands_;
};

}  // namespace thermite::api
