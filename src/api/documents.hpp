#pragma once

// A campaign in Markdown. Whatever people and agents wrote stays text.

#include <string>

#include "api/call.hpp"

namespace thermite::api {

// What an agent needs before it proposes: the goal, the rules, and what has been tried.
std::string write_brief(const Call& call);
// For people: the wins with their evidence, the near misses and the champion's diff.
std::string write_report(const Call& call);

}  // namespace thermite::api
