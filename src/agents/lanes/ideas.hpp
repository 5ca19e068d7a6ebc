#pragma once

// A campaign's queue of ideas. A planner's model, the supervisor and the owner add to it.

#include <string>

#include "agents/records.hpp"

namespace thermite::agents {

// Trims what is overlong. Throws Conflict for a repeat, which it names, or if the queue is full.
Id add_idea(DataFolder& data, Idea idea, bool is_from_a_person = false);
void drop_idea(DataFolder& data, Id id, const std::string& by);
// A lane without an idea says what it has chosen, so that no other takes the same.
void claim_idea(DataFolder& data, Id session_id, const std::string& title);

// The idea that the lane holds, or else the best open one, or nothing: then its agent chooses.
std::optional<Idea> take_idea(DataFolder& data, Lane& lane);
// To the queue. If the try was its own `failure`, it has only so many.
void return_idea(DataFolder& data, Lane& lane, bool is_failure = false);
// A failed build gets another try.
void plan_after(DataFolder& data, Lane& lane, const Attempt& judged);

// Whether a planner's model should add ideas: there are too few, and it has something new to go on.
bool needs_ideas(const Ledger& ledger, const Campaign& campaign, const Lane& planner);

}  // namespace thermite::agents
