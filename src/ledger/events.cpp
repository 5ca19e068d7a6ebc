#include "ledger/events.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/hash.hpp"

namespace thermite::ledger {
namespace {

using nlohmann::json;

std::string dump(const json& body) { return body.dump(-1, ' ', false, json::error_handler_t::replace); }

}  // namespace

std::string event_body(const Campaign& campaign) {
  return dump({{"name", campaign.name},
               {"goal", campaign.goal},
               {"kit", campaign.kit},
               {"baseline", campaign.baseline}});
}

std::string event_body(const Attempt& attempt) {
  return dump({{"parent", attempt.parent ? json(*attempt.parent) : json()},
               {"kind", attempt.kind},
               {"title", attempt.title},
               {"hypothesis_sha256", sha256(attempt.hypothesis)},
               {"author", attempt.author},
               {"commit", attempt.commit}});
}

std::string event_body(const Ruling& ruling, const std::string& evidence_json, bool is_final) {
  return dump({{"ruling", ruling.id},
               {"final", is_final},
               {"champion", ruling.champion},
               {"commit", ruling.commit},
               {"tree", ruling.tree},
               {"artifacts", ruling.artifacts},
               {"verdict", ruling.verdict},
               {"reason", ruling.reason},
               {"machine", ruling.machine},
               {"held_out", ruling.held_out},
               {"evidence_sha256", sha256(evidence_json)}});
}

std::string promotion_body(const std::string& commit, const BestChampions& best) {
  return dump({{"commit", commit}, {"best", best}});
}

std::string reason_body(const std::string& reason) { return dump({{"reason", reason}}); }

std::string hash_of(const Event& event, const std::string& previous_hash) {
  return Sha256()
      .add_field(previous_hash)
      .add_field(
          fmt::format("{} {} {} {}", event.id, event.time_ms, event.campaign, event.attempt.value_or(0)))
      .add_field(event.kind)
      .add_field(event.body)
      .hex();
}

void append_event(Database& database, Event event) {
  std::string previous_hash;
  event.id = 1;
  if (Statement last = database.query("SELECT id, hash FROM events ORDER BY id DESC LIMIT 1"); last.step()) {
    event.id = last.integer(0) + 1;
    previous_hash = last.text(1);
  }
  database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)",
                   {event.id, event.time_ms, event.campaign, or_null(event.attempt), event.kind, event.body,
                    hash_of(event, previous_hash)});
}

std::vector<Event> read_events(const Database& database, Id after, std::int64_t limit) {
  std::vector<Event> events;
  Statement row = database.query(
      "SELECT id, time_ms, campaign, attempt, kind, body, hash FROM events WHERE id > ? ORDER BY id LIMIT ?",
      {after, limit});
  while (row.step()) {
    events.push_back({row.integer(0), row.integer(1), row.integer(2), row.optional_integer(3), row.text(4),
                      row.text(5), row.text(6)});
  }
  return events;
}

}  // namespace thermite::ledger
