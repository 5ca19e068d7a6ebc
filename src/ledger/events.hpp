#pragma once

// The hash chain, and what each event says. Writing and verifying share these, so they cannot drift apart.
// Stored events must verify in every later release: a changed body needs a new kind.

#include <string>
#include <vector>

#include "ledger/database.hpp"
#include "ledger/records.hpp"

namespace thermite::ledger {

inline constexpr const char* kCampaignCreated = "campaign.created";
inline constexpr const char* kCampaignBlocked = "campaign.blocked";
inline constexpr const char* kCampaignUnblocked = "campaign.unblocked";
inline constexpr const char* kAttemptSubmitted = "attempt.submitted";
inline constexpr const char* kRulingRecorded = "ruling.recorded";
inline constexpr const char* kChampionPromoted = "champion.promoted";

std::string event_body(const Campaign& campaign);
std::string event_body(const Attempt& attempt);
std::string event_body(const Ruling& ruling, const std::string& evidence_json, bool is_final);
std::string promotion_body(const std::string& commit, const BestChampions& best);
std::string reason_body(const std::string& reason);

// Call within the transaction that makes the change.
void append_event(Database& database, Event event);
std::vector<Event> read_events(const Database& database, Id after, std::int64_t limit);
std::string hash_of(const Event& event, const std::string& previous_hash);

}  // namespace thermite::ledger
