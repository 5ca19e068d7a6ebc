#include "ledger/events.hpp"

namespace thermite::ledger {

Id Campaigns::add(Campaign campaign, const BestChampions& best) {
  if (campaign.start.empty()) campaign.start = campaign.baseline;
  Transaction transaction(database_);
  campaign.created_ms = clock_.now_ms();
  const Id id =
      save_row(database_, Campaign::kTable,
               only(&Field::is_recorded, campaign.fields()) + Fields{{"repository", campaign.repository},
                                                                     {"project", campaign.project},
                                                                     {"champion", campaign.start},
                                                                     {"created_ms", campaign.created_ms}});
  database_.execute("INSERT INTO champions VALUES (NULL, ?, NULL, ?)", {id, with_details("{}", best)});
  if (campaign.forked_from) set_mark(held_out_mark(id), held_out_looks(*campaign.forked_from));
  append(id, {}, kCampaignCreated, event_body(campaign));
  transaction.commit();
  return id;
}

void Campaigns::change(const Campaign& campaign, const std::string& by, const char* kind) {
  const Campaign before = get<Campaign>(campaign.id);
  if (event_body(before) == event_body(campaign)) return;
  atomically([&] {
    update_row(database_, Campaign::kTable, only(&Field::is_recorded, fields_of(campaign)), campaign.id);
    if (campaign.epoch != before.epoch || campaign.repaired != before.repaired)
      database_.execute("DELETE FROM calibrations WHERE campaign = ?", {campaign.id});
    append(campaign.id, {}, kind, with_details(event_body(campaign), {{"by", by}}));
  });
}

std::vector<Campaign> Campaigns::list() const { return list(0, -1, true); }

std::vector<Campaign> Campaigns::list(Id after, std::int64_t limit, bool with_archived) const {
  return where<Campaign>(database_, "id > ? AND (? OR state <> 'archived') ORDER BY id LIMIT ?",
                         {after, flag(with_archived), limit});
}

void Campaigns::set_blocked(Id campaign, const std::string& reason) {
  atomically([&] {
    if (database_.execute("UPDATE campaigns SET blocked_by = ?2 WHERE id = ?1 AND blocked_by <> ?2",
                          {campaign, reason}) > 0)
      record(reason.empty() ? kCampaignUnblocked : kCampaignBlocked, campaign, {}, {{"reason", reason}});
  });
}

bool Campaigns::is_paused_at_limit(const Campaign& campaign) const {
  if (campaign.state != CampaignState::paused) return false;
  Statement last = database_.query(
      "SELECT body FROM events INDEXED BY limits_reached WHERE campaign = ? AND kind = "
      "'campaign.limit_reached' "
      "ORDER BY id DESC LIMIT 1",
      {campaign.id});
  return last.step() && parse_details(last.text(0))["state_reason"] == campaign.state_reason;
}

void Campaigns::set_project(Id campaign, const std::string& project) {
  database_.execute("UPDATE campaigns SET project = ? WHERE id = ?", {project, campaign});
}

void Campaigns::restart_plateau(Id campaign) {
  database_.execute("UPDATE campaigns SET fruitless = 0 WHERE id = ?", {campaign});
}

void Campaigns::add_working_time(Id campaign, std::int64_t ms) {
  database_.execute("UPDATE campaigns SET working_ms = working_ms + ? WHERE id = ?", {ms, campaign});
}

std::int64_t Campaigns::held_out_looks(Id campaign) const {
  return mark(held_out_mark(campaign)).value_or(0);
}

void Campaigns::restart_held_out_looks(Id campaign) { set_mark(held_out_mark(campaign), 0); }

Id Champions::promote(const Ruling& ruling, const Evidence& evidence, const BestChampions& best) {
  Transaction transaction(database_);
  const Id id = Rulings(*this).settle(ruling, evidence);
  if (database_.execute(
          "UPDATE campaigns SET champion = ?, champion_attempt = ?, fruitless = 0 WHERE id = ? AND champion "
          "= ? AND epoch = ?",
          {ruling.commit, or_null(ruling.attempt), ruling.campaign, ruling.champion, ruling.epoch}) != 1) {
    throw Error("the champion of campaign {} has moved since this win was measured", ruling.campaign);
  }
  database_.execute("INSERT INTO champions VALUES (NULL, ?, ?, ?)",
                    {ruling.campaign, or_null(ruling.attempt), with_details("{}", best)});
  append(ruling.campaign, ruling.attempt, kChampionPromoted,
         with_details(champion_body(ruling.commit, best), {{"reason", ruling.reason}}));
  transaction.commit();
  return id;
}

BestChampions Champions::best(Id campaign) const {
  Statement row =
      database_.query("SELECT best FROM champions WHERE campaign = ? ORDER BY id DESC LIMIT 1", {campaign});
  return row.step() ? parse_details(row.text(0)) : BestChampions();
}

std::optional<BestChampions> Champions::best_at(Id campaign, std::optional<Id> win) const {
  Statement row = database_.query("SELECT best FROM champions WHERE campaign = ? AND attempt IS ?",
                                  {campaign, or_null(win)});
  return row.step() ? std::optional(parse_details(row.text(0))) : std::nullopt;
}

std::vector<Id> Champions::standing_wins(Id campaign) const {
  std::vector<Id> wins;
  Statement row = database_.query(
      "SELECT attempt FROM champions WHERE campaign = ? AND attempt IS NOT NULL ORDER BY id", {campaign});
  while (row.step()) wins.push_back(row.integer(0));
  return wins;
}

std::int64_t Champions::count_wins(Id campaign) const {
  return database_.query_integer("SELECT count(*) - 1 FROM champions WHERE campaign = ?", {campaign})
      .value_or(0);
}

void Champions::undo_wins(Id campaign, std::optional<Id> to, const std::string& commit,
                          const std::string& reason) {
  database_.execute(
      "UPDATE attempts SET is_undone = 1, undo_reason = ?3 WHERE id IN (SELECT attempt FROM champions WHERE "
      "campaign = ?1 AND id > (SELECT id FROM champions WHERE campaign = ?1 AND attempt IS ?2))",
      {campaign, or_null(to), reason});
  database_.execute(
      "DELETE FROM champions WHERE campaign = ?1 AND id > (SELECT id FROM champions WHERE campaign = ?1 "
      "AND attempt IS ?2)",
      {campaign, or_null(to)});
  database_.execute("UPDATE campaigns SET champion = ?, champion_attempt = ? WHERE id = ?",
                    {commit, or_null(to), campaign});
}

void Champions::roll_back(Id campaign, std::optional<Id> to, const std::string& commit,
                          const std::string& reason, const std::string& by) {
  atomically([&] {
    undo_wins(campaign, to, commit, reason);
    append(campaign, to, kChampionRolledBack,
           with_details(champion_body(commit, best(campaign)), {{"reason", reason}, {"by", by}}));
  });
}

}  // namespace thermite::ledger
