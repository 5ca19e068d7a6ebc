#pragma once

// What a session is given, and what it gives back.

#include <optional>
#include <string>
#include <vector>

#include "agents/lanes/sessions.hpp"

namespace thermite::agents {

// All that one agent needs.
struct Order {
  Session session;
  Lane lane;
  std::optional<Model> model;
  judge::Job job;                      // Its kit and repository, and the champion when it began.
  std::vector<std::string> rewritten;  // Locked files that a build changes.
  std::string start;                   // The commit that its checkout holds.
  std::string brief;
  std::vector<Instruction> instructions;  // Those in the brief.
  std::string earlier_patch;              // Kept edits that no longer apply.
  std::string audit_code;
  bool is_repair = false;
  std::optional<Work> work;  // The tuner's, which is done already and needs no agent.

  // A command reads its brief itself. Any other agent has read it once its model has answered.
  bool is_command() const { return lane.runtime == "command"; }
};

struct Report {
  std::string failure;  // Empty if the agent ended well by itself.
  std::string remark;
  std::optional<Work> work;  // What it left changed.
};

// These put a new session on record.
Order begin_session(DataFolder& data, const Campaign& campaign, const Lane& lane, const std::string& model);
Order begin_tuning(DataFolder& data, const Campaign& campaign, const Lane& lane, Work work);

// Enough of its order to read the checkout of a session that was cut off.
Order order_of(DataFolder& data, const Session& session);

}  // namespace thermite::agents
