#pragma once

// Each role's next piece of work, as an order.

#include "agents/crew/crew.hpp"

namespace thermite::agents {

// What a lane would be waiting for even if its model were ready. Empty if it has work.
std::string lack_of_work(Lab& lab, const ledger::Campaign& campaign, const ledger::Lane& lane);

// Puts a new session on record. Nothing if the work turned out to need no agent.
std::optional<Order> begin_session(Lab& lab, const ledger::Campaign& campaign, ledger::Lane lane);

// Enough of its order to read the checkout of a session that was cut off.
Order order_of(Lab& lab, const ledger::Session& session);

}  // namespace thermite::agents
