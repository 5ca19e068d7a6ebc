#pragma once

// Records as the shapes of shapes.hpp. What held-out cases showed is for the owner alone.

#include "api/call.hpp"

namespace thermite::api {

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}
inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json page(Json items, std::optional<std::int64_t> next);
Result page_of(const ledger::AttemptPage& attempts);
Result page_of(const std::vector<ledger::Event>& events, std::optional<Id> next);
// The call's `bytes` of it from its `cursor`, cut at the end of a line where there is one.
Json text_page(const Call& call, std::string_view text);

Json view(const Call& call, const ledger::Campaign& campaign);
Json view(const ledger::Attempt& attempt);
std::string to_text(const ledger::Event& event);
Json view(const ledger::Token& token);
kit::Manifest manifest_of(const Call& call, const ledger::Campaign& campaign);

Json campaign_detail(const Call& call, Id id);
Json attempt_detail(const Call& call, Id id);

Json noise_of(const judge::Judgement& check);
judge::Judgement visible_part(const Call& call, judge::Judgement judgement);

// `records` holds one more than the call's limit if more follow.
template <typename Record, typename Show>
Result page_of(const Call& call, std::vector<Record> records, const Show& show) {
  const bool has_more = call.has("limit") && std::ssize(records) > call.integer("limit");
  if (has_more) records.pop_back();
  Json items;
  for (const Record& record : records) items.push_back(show(record));
  return {page(std::move(items), has_more ? std::optional(records.back().id) : std::nullopt)};
}

}  // namespace thermite::api
