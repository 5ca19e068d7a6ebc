#pragma once

// A kit that a model wrote. It is only ever a proposal: its owner reads it, and puts it to use.

#include <map>

#include "agents/session/context.hpp"

namespace thermite::agents {

using KitFiles = std::map<std::string, std::string>;  // Text, by path.

// Copies the campaign's kit, without the owner's cases, for the agent to edit, and returns where.
fs::path prepare_draft(const SessionContext& context);
// Both throw BadInput for a draft that is no kit, or that would see more of this machine than the first
// guess.
judge::Job job_for_draft(const SessionContext& context);
void keep_draft(const SessionContext& context);

// Empty if the campaign has none.
KitFiles read_draft(const fs::path& data, Id campaign);

}  // namespace thermite::agents
