#pragma once

// The limits that an owner set: the only things that end a campaign.

#include <string>

#include "campaign/data_folder.hpp"

namespace thermite::campaign {

// In words. Empty if none is reached.
std::string reached_limit(DataFolder& data, const ledger::Campaign& campaign);
// Whether a limit was reached, and the campaign is therefore paused.
bool pause_at_limit(DataFolder& data, const ledger::Campaign& campaign);
void pause_for_limit(DataFolder& data, ledger::Campaign campaign, const std::string& reason);
inline bool limits_time(const ledger::Campaign& campaign) {
  return campaign.limits.judging_seconds > 0 || campaign.limits.working_seconds > 0;
}
bool has_time_left(const ledger::Campaign& campaign, double seconds);
// A campaign that stopped at a limit still gets its champion's figures, unless that would cost what is
// limited.
bool may_finish_figures(const Ledger& ledger, const ledger::Campaign& campaign);
// After a rollback, a campaign that a limit paused may be below it again. It stays paused, and says so.
void restate_limit(DataFolder& data, Id campaign);

}  // namespace thermite::campaign
