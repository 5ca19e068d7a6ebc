#pragma once

#include "ledger/store.hpp"

namespace thermite::ledger {

THERMITE_ENUM(TokenRole, owner, viewer, agent, rig, chat);

struct Token {
  Id id = 0;
  std::string name;
  TokenRole role = TokenRole::viewer;
  std::optional<Id> campaign;
  std::string hash;
  std::int64_t created_ms = 0;
  std::optional<std::int64_t> revoked_ms;

  static constexpr std::string_view kTable = "tokens";
  Fields fields() {
    return {{"id", id},
            Field("name", name).recorded(),
            Field("role", role).recorded(),
            Field("campaign", campaign).recorded(),
            Field("created", created_ms).time("created_ms"),
            Field("revoked", revoked_ms).time("revoked_ms"),
            stored("hash", hash)};
  }
};

struct SignIn {
  std::string hash;
  Id token = 0;
  std::int64_t expires_ms = 0;

  static constexpr std::string_view kTable = "sign_ins";
  Fields fields() { return {stored("hash", hash), stored("token", token), stored("expires_ms", expires_ms)}; }
};

class Tokens : Store {
 public:
  explicit Tokens(const Store& store) : Store(store) {}

  // Also drops those that have expired, and a token's oldest beyond 100.
  void add_sign_in(const SignIn& sign_in);
  void remove_sign_in(const std::string& hash);
  std::vector<SignIn> sign_ins() const;
  Id add(const Token& token, const std::string& by);
  void revoke(Id id, const std::string& by);
  // Without rigs' revoked ones, of which each launch leaves one.
  std::vector<Token> list() const;
};

}  // namespace thermite::ledger
