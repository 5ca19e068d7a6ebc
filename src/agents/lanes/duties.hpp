#pragma once

// All that differs between the roles, and between a role's work on code and on a research question.

#include <set>
#include <string>
#include <string_view>

#include "agents/lanes/orders.hpp"

namespace thermite::agents {

THERMITE_ENUM(ToolKind, save_note, claim_idea, profile, sample_input, measure, run_on_device, submit,
              add_idea, drop_idea, instruct, finish, conclude_audit, review_claim, try_kit, submit_kit);

struct Duty {
  enum class History { none, attempts, with_ideas };
  enum class Checkout { edits_kept, edits_discarded, read_only, with_draft };

  // Of its briefs.
  std::string_view opening;
  bool has_rules = true;
  History history = History::none;  // With any, it may also search the rest.

  Checkout checkout = Checkout::edits_discarded;
  std::set<ToolKind> tools;

  // What a lane would be waiting for even if its model were ready. Empty if it has work.
  std::string (*lack_of_work)(DataFolder&, const Campaign&, const Lane&) = nullptr;
  // If set, asked just before an agent would start: it settles the work that needs none.
  bool (*needs_agent)(DataFolder&, const Lane&) = nullptr;
  // Completes the order, and returns the task for its brief.
  std::string (*prepare)(DataFolder&, const Campaign&, Order&) = nullptr;
  // Gives its outcome to a session whose agent ended well, and that nobody ended.
  void (*conclude)(DataFolder&, const Session&, const Report&) = nullptr;
  // If set, what follows for the lane once a session is over.
  void (*settle)(DataFolder&, Lane&, const Session&, const Report&) = nullptr;
};

const Duty& duty_of(const kit::Manifest& kit, LaneRole role);

// Why nothing could be measured against the champion. Empty if it works.
std::string lack_of_champion(const Ledger& ledger, const Campaign& campaign);

inline bool ended_well(const Session& session) {
  return session.outcome == SessionOutcome::submitted || session.outcome == SessionOutcome::done;
}
// Whether it counts against its lane.
inline bool is_miss(const Session& session) {
  return !ended_well(session) && (session.outcome != SessionOutcome::interrupted || session.is_suspect);
}

}  // namespace thermite::agents
