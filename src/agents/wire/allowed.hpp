#pragma once

// What an agent may ask of a provider. A provider can reach a network that the agent may not, and has
// features that cost more than we count. It adds more of both each year, so only what is known passes.

#include <set>
#include <string>

#include "base/json.hpp"

namespace thermite::agents {

// Throws BadInput for a request that names a URL or a stored file as content, which the provider would fetch.
// Also drops longer lives of cache entries, which cost more.
void keep_inline(Json& request);

void keep_fields(Json& request, const std::set<std::string>& known);

// Wherever in the request a tool is declared or chosen. A known tool is one that the agent runs itself.
void keep_tools(Json& request, bool (*is_known)(const Json& tool));

}  // namespace thermite::agents
