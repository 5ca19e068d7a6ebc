#pragma once

// What a fresh agent is told. Every query has a limit and an index, so neither the size nor the time grows
// with the ledger.

#include <string>
#include <vector>

#include "agents/lanes/sessions.hpp"
#include "agents/records.hpp"
#include "agents/wire/conversation.hpp"

namespace thermite::agents {

struct BriefRequest {
  Campaign campaign;
  Lane lane;
  std::string task;  // What is special about this session.
  std::vector<Instruction> instructions;
  std::string subject;  // Words by which other campaigns' knowledge is found, besides the goal's.
};

// The goal, the rules, the top of the profile, the task and the instructions are always whole. History fills
// what is left of the lane's budget, and the brief says where it was cut.
std::string write_brief(DataFolder& data, const BriefRequest& request);

// The part of a brief that is about one session.
std::string idea_task(const Ledger& ledger, const Idea& idea, bool has_its_edits);
std::string repair_task(const Ledger& ledger, const Campaign& campaign);
std::string supervisor_task(const Ledger& ledger, Id campaign, const std::vector<ledger::Alert>& alerts);
std::vector<ledger::Claim> claims_to_review(const Ledger& ledger, Id campaign);
// Hands them to this session, and returns its task.
std::string begin_review(DataFolder& data, const Session& session);
std::string drafter_task();

}  // namespace thermite::agents
