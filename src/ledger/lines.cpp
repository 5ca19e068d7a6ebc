#include "ledger/lines.hpp"

namespace thermite::ledger {

std::vector<Line> Lines::open(Id campaign) const {
  return where<Line>(
      database_,
      "id IN (SELECT id FROM lines INDEXED BY open_lines WHERE campaign = ? AND state = 'open') ORDER BY id",
      {campaign});
}

std::vector<Line> Lines::list(Id campaign, std::optional<bool> are_open, std::optional<Id> before,
                              std::int64_t limit) const {
  const char* state = !are_open ? "true" : *are_open ? "state = 'open'" : "state <> 'open'";
  return where<Line>(database_, fmt::format("campaign = ? AND {} AND id < ? ORDER BY id DESC LIMIT ?", state),
                     {campaign, before.value_or(kNewest), limit});
}

bool Lines::is_origin(Id attempt) const {
  return database_.query_integer("SELECT id FROM lines WHERE origin = ?", {attempt}).has_value();
}

Effort Lines::effort_on(Id line) const {
  Statement row = database_.query("SELECT count(*), total(dollars) FROM sessions WHERE line = ?", {line});
  row.step();
  return {row.integer(0), row.optional_real(1).value_or(0)};
}

std::map<std::string, Effort> Lines::effort_by_model(Id campaign, Id after_session) const {
  std::map<std::string, Effort> efforts;
  for (Statement row = database_.query("SELECT model, count(*), total(dollars) FROM sessions WHERE campaign "
                                       "= ? AND id > ? AND role = 'worker' AND model <> '' GROUP BY model",
                                       {campaign, after_session});
       row.step();)
    efforts[row.text(0)] = {row.integer(1), row.optional_real(2).value_or(0)};
  return efforts;
}

Id Lines::session_before_latest(Id campaign, std::int64_t count) const {
  return database_
      .query_integer(
          "SELECT id FROM sessions WHERE campaign = ? AND role = 'worker' ORDER BY id DESC LIMIT 1 OFFSET ?",
          {campaign, count})
      .value_or(0);
}

std::vector<Part> Lines::parts_of(Id combination) const {
  return where<Part>(database_, "combination = ? ORDER BY id", {combination});
}

std::vector<std::string> Lines::commits_combined_from(Id attempt) const {
  std::vector<std::string> commits;
  for (Statement row = database_.query("SELECT whole.commit_id FROM parts JOIN attempts whole ON whole.id = "
                                       "combination JOIN attempts part ON part.id = attempt "
                                       "WHERE attempt = ? AND NOT parts.is_undone AND whole.campaign = "
                                       "part.campaign AND whole.commit_id <> ''",
                                       {attempt});
       row.step();)
    commits.push_back(row.text(0));
  return commits;
}

std::optional<Id> Lines::first_attempt_after(Id campaign, Id session) const {
  return database_.query_integer(
      "SELECT attempt FROM sessions WHERE campaign = ? AND id > ? AND role = 'worker' AND attempt IS NOT "
      "NULL ORDER BY id LIMIT 1",
      {campaign, session});
}

}  // namespace thermite::ledger
