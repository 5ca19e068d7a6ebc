#pragma once

// A subscription's log-in, as a coding agent's CLI saved it. Only the gateway reads it: it adds the token to
// each request, and renews it.

#include "http/message.hpp"
#include "ledger/agents.hpp"

namespace thermite::agents {

struct Login {
  ledger::Model model;  // With the URL, the API and the name that its provider knows.
  std::string token;
  http::Fields headers;
  bool is_expired = false;
  std::string only_runtime;  // If its provider lets no other program use it.
  std::string file;          // All of it, for finding its secrets.
};

// Read afresh for each request. Throws BadInput.
Login read_login(const ledger::Model& model);

// Gets new tokens and writes them to the file, unless its token is no longer the `refused` one. Throws
// BadInput if the owner has to log in again, and Error if that may pass.
Login renew_login(const ledger::Model& model, const std::string& refused);

}  // namespace thermite::agents
