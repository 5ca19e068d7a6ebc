#pragma once

// Whatever let a change win once would let it win again, so one that the owner refused must not return
// unseen.

#include <string>

#include "campaign/data_folder.hpp"

namespace thermite::campaign {

// If this win would bring a rejected or withdrawn change into the champion: words that follow "because".
// Otherwise empty. It compares lines and ancestry, so the same idea in other words gets past it.
std::string find_refused_change(DataFolder& data, const Case& win);

// The held wins that this change builds on, and would bring into the champion. Newest first.
std::vector<Attempt> held_ancestors(DataFolder& data, const Case& change);

}  // namespace thermite::campaign
