#include "agents/wire/kept_fields.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"

namespace thermite::agents {

void KeptFields::remember(const Reply& reply) {
  for (const auto& [call, signature] : reply.signatures) signatures_[plain_id(call)] = signature;
  if (reply.wanted_back.empty()) return;
  for (const auto& field : reply.wanted_back.items()) fields_.insert(field.key());
  if (reply.calls.empty()) {
    by_text_[sha256(trim(reply.text))] = reply.wanted_back;
  } else {
    by_call_[plain_id(reply.calls.front().id)] = reply.wanted_back;
  }
}

void KeptFields::add_to_message(Json& message, const std::string& first_call) const {
  auto found = by_call_.find(plain_id(first_call));
  if (found == by_call_.end()) {
    found = by_text_.find(sha256(trim(text_of(member(message, "content")))));
    if (found == by_text_.end()) return;
  }
  for (const auto& field : found->second.items()) message.emplace(field.key(), field.value());
}

Json KeptFields::signature_of(const std::string& call) const {
  const auto found = signatures_.find(plain_id(call));
  return found == signatures_.end() ? Json() : found->second;
}

}  // namespace thermite::agents
