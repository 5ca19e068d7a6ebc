#pragma once

// Models' keys, and keeping them and log-ins out of whatever is stored or shown.

#include <mutex>
#include <set>
#include <string>

#include "ledger/agents.hpp"

namespace thermite::agents {

// Read afresh for each request, so a renewed one takes effect at once. Empty if the model needs none. Throws
// BadInput.
std::string read_key(const fs::path& data, const ledger::Model& model);
// Throws BadInput unless it could be sent in a header.
std::string checked_key(const std::string& key);
// An empty key removes it.
void store_key(const fs::path& data, const std::string& model, const std::string& key);

// `what` is for the message of its BadInput.
std::string read_secret_file(const fs::path& path, const char* what);
// Readers see the old content or the new, and only this user can read it.
void write_privately(const fs::path& path, const std::string& content);

// For any thread.
class Secrets {
 public:
  void add(const std::string& secret);
  // Each long text in it.
  void add_login(const std::string& json);
  bool are_in(std::string_view text) const;
  // Also removes what only looks like a key.
  std::string removed_from(std::string text) const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string> known_;
};

}  // namespace thermite::agents
