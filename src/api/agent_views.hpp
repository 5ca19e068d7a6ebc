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

// `records` holds one more than the call's limit if more follow.
template <typename Record>
Result page_of_views(const Call& call, std::vector<Record> records) {
  const bool has_more = call.has("limit") && std::ssize(records) > call.integer("limit");
  if (has_more) records.pop_back();
  Json items;
  for (const Record& record : records) items.push_back(view(call, record));
  return {page(std::move(items), has_more ? std::optional(records.back().id) : std::nullopt)};
}

}  // namespace thermite::api
