#pragma once

// The APIs that models speak. The gateway is a server of three to agents: OpenAI's chat completions and
// Responses, and Anthropic's messages. It is a client of those, and of Ollama's own.

#include "agents/wire/conversation.hpp"
#include "agents/wire/kept_fields.hpp"

namespace thermite::agents {

// As a client.
class ModelDialect {
 public:
  virtual ~ModelDialect() = default;

  virtual std::string url_at(const std::string& base) const = 0;
  virtual Json write_request(const Conversation& conversation) const = 0;
  // Makes an agent's request fit to send on, with nothing but what allowed.hpp lets pass.
  virtual void address(Json& request, const ledger::Model& model) const = 0;
  virtual void give_back(Json& /*request*/, const KeptFields& /*kept*/) const {}

  // Always a list.
  virtual Json& messages_in(Json& request) const {
    Json& messages = request["messages"];
    return messages.is_array() ? messages : messages = Json::array();
  }
  // Adds a user's words after a message of the user's or a tool's.
  virtual void add_after(Json& messages, std::size_t place, const std::string& text) const {
    messages.insert(messages.begin() + static_cast<std::ptrdiff_t>(place) + 1,
                    Json{{"role", "user"}, {"content", text}});
  }

  // Whether its stream has an object on each line, in place of server-sent events.
  virtual bool streams_lines() const { return false; }
  virtual void read_event(const Json& event, Reply& reply) const = 0;
  virtual Reply read_reply(const Json& body) const = 0;
};

// As a server too. A stream is `begin`, `write_text` for each piece, and `finish`.
class Dialect : public ModelDialect {
 public:
  // After /v1.
  virtual std::string_view path() const = 0;
  std::string url_at(const std::string& base) const override { return base + std::string(path()); }

  virtual Conversation read_request(const Json& request) const = 0;
  virtual std::string begin(const std::string& id) const = 0;
  virtual std::string write_text(const std::string& id, const std::string& piece, bool is_first) const = 0;
  virtual std::string finish(const std::string& id, const Reply& reply, const Conversation& asked) const = 0;
  virtual Json write_reply(const std::string& id, const Reply& reply, const Conversation& asked) const = 0;
  virtual std::string write_failure(const std::string& id, const std::string& message) const = 0;
};

const Dialect& chat_dialect();
const Dialect& responses_dialect();
const Dialect& messages_dialect();
const ModelDialect& ollama_dialect();

inline const ModelDialect& dialect_of(const ledger::Model& model) {
  if (model.api == ledger::ModelApi::ollama) return ollama_dialect();
  if (model.api == ledger::ModelApi::chat) return chat_dialect();
  return model.api == ledger::ModelApi::responses ? responses_dialect() : messages_dialect();
}

// A shape that clients of all three can read.
inline Json error_body(const std::string& message) {
  return {{"type", "error"}, {"error", {{"type", "invalid_request_error"}, {"message", message}}}};
}

// What a request asks for, but no more than the model's limit.
inline std::int64_t output_limit(std::int64_t asked, const ledger::Model& model) {
  return asked > 0 ? std::min(asked, model.reply_tokens()) : model.reply_tokens();
}

}  // namespace thermite::agents
