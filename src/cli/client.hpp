#pragma once

// A daemon, seen from the command line.

#include <stop_token>

#include "api/operation.hpp"
#include "cli/options.hpp"
#include "http/client.hpp"

namespace thermite::cli {

using api::Json;

class Client {
 public:
  using Sink = std::function<void(std::string_view)>;

  // From the flags, then the environment, then the data folder of a daemon on this machine. Throws BadInput.
  Client(const Options& options, std::stop_token stop);

  // These throw BadInput for what the daemon refuses, http::Unreachable, or Error if it failed.
  Json call(std::string_view operation, Json arguments = Json::object()) const;
  void download(std::string_view operation, Json arguments, const Sink& sink, bool as_events = false) const;
  // As `call`, but waits out a restart of the daemon. Only for what may safely happen twice.
  Json call_patiently(std::string_view operation, const Json& arguments) const;

  // `request.target` is a path. Any status is returned, but for want of a token.
  http::Response send(http::Request request, const Sink& sink = {}) const;

  const std::string& url() const { return url_; }
  const std::string& ca_file() const { return ca_file_; }
  const std::string& token() const { return token_; }

 private:
  http::Response use(std::string_view name, Json arguments, const Sink& sink, bool as_events) const;

  std::string url_;
  fs::path url_file_;  // If that is where the URL came from.
  std::string token_;
  std::string ca_file_;
  std::stop_token stop_;
};

// What a problem document says.
std::string detail_of(const http::Response& response);

}  // namespace thermite::cli
