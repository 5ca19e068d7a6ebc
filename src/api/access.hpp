#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "ledger/ledger.hpp"

namespace thermite::api {

using ledger::Id;

// An operation allows a set of these. They are in the order of ledger::TokenRole.
enum Role : unsigned { kOwner = 1, kViewer = 2, kAgent = 4, kRig = 8, kChat = 16, kStranger = 32 };
inline constexpr unsigned kPeople = kOwner | kViewer;
inline constexpr unsigned kReaders = kPeople | kAgent;
inline constexpr unsigned kAllTokens = kReaders | kRig;  // But those that only chat.

std::vector<std::string> role_names(unsigned roles);

struct Caller {
  Id token = 0;
  std::string name;
  Role role = kStranger;
  std::optional<Id> campaign;  // An agent's only one, unless it has all that are not private.
  std::string sign_in;         // A browser's, as its hash.
};

// Random enough that a plain hash protects it.
std::string new_secret();

inline constexpr const char* kOwnerName = "owner";  // Of the token in the data folder.
// Before an owner's token, this asks for no more than an agent's rights. A daemon that does not know it
// refuses.
inline constexpr std::string_view kAsAgent = "as-agent_";
// Makes sure that `file` holds a token of the owner's. A missing or revoked one is replaced.
void provide_owner_token(ledger::Ledger& ledger, const fs::path& file);

// The tokens in use, in memory, so that checking one never waits. For any thread.
class Keyring {
 public:
  void load(const ledger::Ledger& ledger);
  std::optional<Caller> find(std::string_view secret) const;
  bool is_current(const Caller& caller) const;

  // Lets a program without the token, such as an agent's shell, fetch one download for a short while.
  struct Ticket {
    Caller caller;
    std::string operation;
    std::string arguments;  // JSON.
    // By the time of day, since the steady clock stands still while the machine sleeps.
    std::int64_t expires_ms = 0;
  };
  static constexpr int kTicketSeconds = 600;
  std::string issue(Ticket ticket);
  std::optional<Ticket> redeem(std::string_view secret) const;

  // A sign-in link's code works once, and not after a restart.
  static constexpr int kCodeSeconds = 3600;
  std::string issue_code(const Caller& caller);
  std::optional<Caller> redeem_code(std::string_view code);
  // `secret` is a browser's cookie and key together.
  std::optional<Caller> find_sign_in(std::string_view secret) const;

 private:
  bool is_signed_in(const std::string& hash) const;

  mutable std::mutex mutex_;
  std::map<std::string, Caller> callers_;  // All by hash.
  std::map<std::string, Ticket> tickets_;
  std::map<std::string, Ticket> codes_;
  std::map<std::string, ledger::SignIn> sign_ins_;
};

}  // namespace thermite::api
