#pragma once

// A session's only way to a model. It adds the key, counts, waits, retries and falls back. A reply in the
// agent's own API streams through unchanged; any other is translated.

#include "agents/session/context.hpp"
#include "agents/session/provider.hpp"
#include "agents/wire/added_words.hpp"
#include "http/blocking_server.hpp"

namespace thermite::agents {

// For any thread.
class Gateway {
 public:
  explicit Gateway(const SessionContext& context);

  // False if the request is not for a model.
  bool serve(const http::Request& request, http::Responder& responder);
  // Why the last request failed, if that was the provider's fault.
  std::string last_fault() const;

 private:
  class Relay;

  void record_request(const Conversation& conversation);
  void record_reply(const Reply& reply);

  const SessionContext& context_;
  mutable std::mutex mutex_;  // Guards all below.
  Id told_through_;
  AddedWords added_;                 // The instructions that it got on the way.
  std::vector<Instruction> unread_;  // Of those and of the brief's: all that no model has answered yet.
  std::map<std::string, KeptFields> kept_fields_;  // By model.
  int failures_ = 0;                               // In a row.
  std::set<std::string> have_answered_;            // Models.
  std::string last_fault_;
  std::string last_results_;
  std::string last_calls_;
  int repeats_ = 0;
};

}  // namespace thermite::agents
