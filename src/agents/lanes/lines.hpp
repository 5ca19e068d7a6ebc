#pragma once

// Lines of search. Most sessions start from the champion, but some go on from an attempt that has not won, so
// that a change of several steps can get through those that lose. The judge knows nothing of this: it
// measures every attempt against the champion.

#include "agents/lanes/orders.hpp"

namespace thermite::agents {

// Sessions without a win, after which fresh lines start.
inline constexpr std::int64_t kStallSessions = 12;

struct LineChoice {
  ledger::Line line;
  std::string base;  // The champion, merged with the line's tip.
};

// Opens and closes lines, and gives the lane's next session to the one that is owed most.
LineChoice choose_line(DataFolder& data, const Campaign& campaign, const Lane& lane);
// Whether its sessions are free to take any idea.
inline bool is_main(const ledger::Line& line) {
  return line.kind == ledger::LineKind::champion || line.kind == ledger::LineKind::held;
}

// When a worker's session has had its chance.
void count_session(DataFolder& data, const Session& session);
// When its attempt has its verdict, or is held.
void follow_verdict(DataFolder& data, const Session& session, const Attempt& judged);

// Workers' sessions since the last win, held or not.
std::int64_t sessions_without_a_win(const Ledger& ledger, Id campaign);

// For a brief. Empty on the champion's line.
std::string line_task(const Ledger& ledger, const ledger::Line& line);

}  // namespace thermite::agents
