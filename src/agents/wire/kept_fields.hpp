#pragma once

// What a provider wants to see again on the messages that it wrote: reasoning, its signatures, or a phase.
// Most agents drop these, and no other API has a place for them, so the gateway puts them back.

#include <set>

#include "agents/wire/conversation.hpp"

namespace thermite::agents {

// Of one model in one session.
class KeptFields {
 public:
  void remember(const Reply& reply);

  // Adds to an assistant's message what it lacks. It is known by its first call, or else by its text.
  void add_to_message(Json& message, const std::string& first_call) const;
  // Null if the call had none.
  Json signature_of(const std::string& call) const;
  bool has_seen(const std::string& field) const { return fields_.contains(field); }

 private:
  std::map<std::string, Json> by_call_;
  std::map<std::string, Json> by_text_;
  std::map<std::string, Json> signatures_;
  std::set<std::string> fields_;
};

}  // namespace thermite::agents
