#pragma once

// The steps of a session that others than the lane scheduler take: the gateway, the agent's tools, an
// instruction.

#include <string>

#include "agents/records.hpp"

namespace thermite::agents {

inline std::string lane_name(Id lane) { return fmt::format("lane {}", lane); }

// Why no agent of this role may work in the campaign now. Empty if one may. Pauses it if it is at a limit.
std::string campaign_hindrance(DataFolder& data, const Campaign& campaign, LaneRole role);

// With the id 0 if the lane has had none.
inline Session last_session(const Ledger& ledger, const Lane& lane) {
  return lane.session ? ledger.get<Session>(*lane.session) : Session();
}

// Gives a session its outcome, unless it has one, whereupon the lane scheduler stops its agent.
void end_session(DataFolder& data, Id session_id, SessionOutcome outcome, const std::string& detail);
// Throws Conflict once it has an outcome.
Session require_running(DataFolder& data, Id session_id);

struct Work {
  std::string commit;  // On the session's base.
  std::string title;
  std::string hypothesis;
  bool is_clean_up = false;
  bool is_unfinished = false;
};
// Queues the attempt and ends the session, in one step. Throws Conflict.
Id submit_work(DataFolder& data, Id session_id, const Work& work);

// For the next agents of the session's lane.
void save_note(DataFolder& data, Id session_id, const std::string& text);

}  // namespace thermite::agents
