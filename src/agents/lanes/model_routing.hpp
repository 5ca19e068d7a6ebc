#pragma once

// Which model takes a session's next request, and how long a failing one is left alone. All
// state is the ledger's, so a wait holds across a restart.

#include <string>

#include "agents/records.hpp"

namespace thermite::agents {

// An outage is a server's error, no connection, silence, or a reply that broke off. Only the owner can mend a
// refusal: a bad key, no credit, an unknown model.
THERMITE_ENUM(FaultKind, rate_limit, outage, refusal);

struct Fault {
  FaultKind kind = FaultKind::outage;
  std::string words;
  std::optional<std::int64_t> retry_after_ms;
};

struct Route {
  enum class Kind { go, wait, stop };
  Kind kind = Kind::stop;
  Model model;
  std::int64_t until_ms = 0;
  std::string cause;  // Of waiting or stopping.
  // Once its cost is reserved.
  std::int64_t output_tokens = 0;
  double reserved = 0;
};

// A model and those that it falls back to, in order.
std::vector<Model> fallback_chain(const Ledger& ledger, const std::string& name);
// The names that a lane was given.
std::vector<std::string> models_of(const Lane& lane);
// Those, and all that they fall back to.
std::vector<Model> models_within_reach(const Ledger& ledger, const Lane& lane);
// One that the daemon serves is free unless it has some.
inline bool has_prices(const Model& model) {
  return model.is_served() || (model.input_price && model.output_price);
}

// The first of the chain that is not being left alone.
Route choose_model(DataFolder& data, const Campaign& campaign, const std::string& name);

// The pause after so many failures in a row.
inline std::int64_t back_off_ms(std::int64_t first_ms, std::int64_t failures, std::int64_t longest_ms) {
  return std::min(first_ms << std::min<std::int64_t>(failures, 20), longest_ms);
}

inline constexpr std::int64_t kLongestHoldMs =
    4 * 60'000;  // Of a request. Node's fetch gives up after five minutes.

// How one request has fared so far.
struct RequestTries {
  std::int64_t since_ms = 0;
  int failures = 0;  // Other than rate limits.
};
// Ends the session if its campaign is at a limit, or if the request has waited or failed too long: waiting
// between sessions is cheaper, and a request that a server cannot digest must not be repeated for good.
Route route_request(DataFolder& data, Id session_id, const RequestTries& tries);

void record_fault(DataFolder& data, const std::string& name, const Fault& fault);
// It answered, or its owner wants it tried now.
void clear_fault(DataFolder& data, const std::string& name, bool is_by_owner = false);

}  // namespace thermite::agents
