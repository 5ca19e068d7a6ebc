#pragma once

// The agents' records as the shapes of shapes.hpp.

#include "api/views.hpp"

namespace thermite::api {

Json view(const ledger::Usage& usage);
Json view(const ledger::Model& model);
Json view(const Call& call, const ledger::Lane& lane);
Json view(const Call& call, const ledger::Session& session);
Json view(const Call& call, const ledger::Idea& idea);
Json view(const Call& call, const ledger::Instruction& instruction);
Json view(const ledger::Audit& audit);

template <typename Record>
Result page_of_views(const Call& call, std::vector<Record> records) {
  return page_of(call, std::move(records), [&](const Record& record) { return view(call, record); });
}

}  // namespace thermite::api
