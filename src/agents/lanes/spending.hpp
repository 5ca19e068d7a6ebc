#pragma once

// What requests cost. Under a limit on money, each first reserves the most that it could cost, so the limit
// holds however many are in flight.

#include "agents/lanes/model_routing.hpp"

namespace thermite::agents {

// At most.
struct RequestSize {
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
};

// Waits while other requests hold the money. If there is too little even without them, it allows a shorter
// reply, and in the end pauses the campaign and ends the session.
Route reserve(DataFolder& data, Id session_id, const Model& model, RequestSize size,
              const RequestTries& tries);

// Prices the usage and counts it, in place of what was reserved for it.
void charge(DataFolder& data, Id session_id, const Model& model, ledger::Usage usage, double reserved = 0,
            double unseen_seconds = 0);

// For a session that is over. Nobody knows what a request cost that a crash cut off, so it counts in full.
void charge_what_is_reserved(DataFolder& data, Id session_id);

}  // namespace thermite::agents
