#pragma once

// Steering lanes. The owner, the supervisor and the supervisor's code all come this way, so each instruction
// is on record with its author, its cause and its effect.

#include <string>
#include <vector>

#include "agents/records.hpp"
#include "campaign/steering.hpp"

namespace thermite::agents {

using campaign::Decision;

inline constexpr const char* kCode = "thermite";  // The author of what code decides.
inline constexpr const char* kSupervisor = "supervisor";

// Each returns its instruction, and throws BadInput.

// Stands in every brief of the campaign.
Id add_rule(DataFolder& data, Id campaign, const std::string& text, const Decision& decision);
// Reaches the lane's agent with its next request to its model, or else the next agent in its brief. Once.
Id message_lane(DataFolder& data, Id lane_id, const std::string& text, const Decision& decision);
// Drops the lane's present work, and stands in its briefs. It replaces the last one, but only a person's
// replaces a person's.
Id redirect_lane(DataFolder& data, Id lane_id, const std::string& text, const Decision& decision);
// Drops its present work, its notes and what it has not yet been told.
Id reset_lane(DataFolder& data, Id lane_id, const Decision& decision);
// New settings, from its next session on.
Id reassign_lane(DataFolder& data, const Lane& changed, const Decision& decision);
// A pause keeps the edits.
Id set_lane_state(DataFolder& data, Id lane_id, LaneState state, const Decision& decision);

void withdraw_instruction(DataFolder& data, Id id, const std::string& by);

// What stands for a lane, and what it has yet to be told. `after` is the last that its session has got.
std::vector<Instruction> instructions_for(const Ledger& ledger, Id campaign, Id lane, Id after = 0);
// Once its agent has read them. Until then a message waits, whatever becomes of the session.
void mark_delivered(DataFolder& data, const std::vector<Instruction>& instructions, Id session);
// A supervisor's direction would otherwise keep its lane from the queue of ideas for good.
void expire_redirects(DataFolder& data, const Lane& lane);
// "From the owner: ..."
std::string attributed(const Instruction& instruction);
bool is_from_a_person(const Instruction& instruction);

// What wakes a supervisor. Code first does what needs no model; if the campaign has a supervisor's lane, an
// alert then waits for it. Each cause counts at a threshold and at its doublings, so a lasting trouble costs
// ever fewer calls.
void watch_plateau(DataFolder& data, const Campaign& campaign);
// After a session or a verdict has added to the lane's failures. `last` says what happened.
void watch_failures(DataFolder& data, Id lane_id, const std::string& last);
// After each charge.
void watch_cost(DataFolder& data, Id session_id);

}  // namespace thermite::agents
