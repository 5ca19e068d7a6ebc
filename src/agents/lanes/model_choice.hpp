#pragma once

// Which of a lane's models gets its next session.

#include "agents/records.hpp"

namespace thermite::agents {

// Mostly the one that has lately proved most gain for each dollar. The others are still tried, and on a
// plateau they take turns with it. The same ledger gives the same choice.
std::string choose_among(const Ledger& ledger, const Campaign& campaign,
                         const std::vector<std::string>& given);

}  // namespace thermite::agents
