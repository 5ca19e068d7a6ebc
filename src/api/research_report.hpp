#pragma once

#include "api/call.hpp"

namespace thermite::api {

// In Markdown: the claims under their questions, the contradictions, the open questions and the sources. Code
// writes it, so it says nothing that no claim does.
std::string write_research_report(const ledger::Ledger& ledger, const ledger::Campaign& campaign);

}  // namespace thermite::api
