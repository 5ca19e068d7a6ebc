#pragma once

// Whose work the champion's gains are.

#include "campaign/data_folder.hpp"

namespace thermite::campaign {

struct Credit {
  ledger::Session session;
  double wins = 0;  // Its part of one.
  double gain = 0;
};

// Each standing win's confirmed gain is shared equally among the sessions whose attempts came into the
// champion with it. Only wins from `first_attempt` on are read.
std::vector<Credit> read_credits(const Ledger& ledger, Id campaign, bool with_held_out, Id first_attempt = 0);

}  // namespace thermite::campaign
