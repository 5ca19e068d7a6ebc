#include "ledger/events.hpp"

#include <fmt/core.h>

#include "base/hash.hpp"
#include "base/json.hpp"

namespace thermite::ledger {
namespace {

using nlohmann::json;

template <typename T>
json or_json_null(const std::optional<T>& value) {
  return value ? json(*value) : json();
}

}  // namespace

std::string event_body(const Campaign& campaign) {
  return dump({{"name", campaign.name},
               {"goal", campaign.goal},
               {"kit", campaign.kit},
               {"baseline", campaign.baseline},
               {"start", campaign.start},
               {"forked_from", or_json_null(campaign.forked_from)},
               {"epoch", campaign.epoch},
               {"state", campaign.state},
               {"state_reason", campaign.state_reason},
               {"max_attempts", campaign.limits.attempts},
               {"max_judging_seconds", campaign.limits.judging_seconds},
               {"max_plateau", campaign.limits.plateau},
               {"max_dollars", campaign.limits.dollars},
               {"max_tokens", campaign.limits.tokens},
               {"max_working_seconds", campaign.limits.working_seconds},
               {"target", or_json_null(campaign.limits.target)},
               {"max_ideas", campaign.most_ideas},
               {"repaired", campaign.repaired},
               {"private", campaign.is_private},
               {"shared", campaign.is_shared},
               {"needs_approval", campaign.needs_approval}});
}

std::string event_body(const Attempt& attempt) {
  return dump({{"parent", or_json_null(attempt.parent)},
               {"repeats", or_json_null(attempt.repeats)},
               {"kind", attempt.kind},
               {"title", attempt.title},
               {"hypothesis_sha256", sha256(attempt.hypothesis)},
               {"author", attempt.author},
               {"commit", attempt.commit}});
}

std::string event_body(const Ruling& ruling, const Evidence& evidence, bool is_final) {
  return dump({{"ruling", ruling.id},
               {"final", is_final},
               {"epoch", ruling.epoch},
               {"champion", ruling.champion},
               {"commit", ruling.commit},
               {"tree", ruling.tree},
               {"artifacts", ruling.artifacts},
               {"verdict", ruling.verdict},
               {"reason", ruling.reason},
               {"gain", or_json_null(ruling.gain)},
               {"machine", ruling.machine},
               {"held_out", ruling.held_out},
               {"evidence_sha256", Sha256().add_field(evidence.summary).add(evidence.json).hex()}});
}

std::string event_body(const Token& token) {
  return dump({{"token", token.id},
               {"name", token.name},
               {"role", token.role},
               {"campaign", or_json_null(token.campaign)}});
}

std::string champion_body(const std::string& commit, const BestChampions& best) {
  return dump({{"commit", commit}, {"best", best}});
}

std::string with_details(const std::string& body, const Details& details) {
  json object = json::parse(body);
  object.update(details);
  return dump(object);
}

std::string with_default_settings(const std::string& body) {
  json settings = json::parse(event_body(Campaign()));
  if (const json stored = json::parse(body, nullptr, false); stored.is_object()) settings.update(stored);
  return dump(settings);
}

bool covers(const std::string& body, const std::string& part) {
  const json whole = json::parse(body, nullptr, false);
  if (!whole.is_object()) return false;
  json merged = whole;
  merged.update(json::parse(part));
  return merged == whole;
}

Details parse_details(const std::string& body) {
  const json object = json::parse(body, nullptr, false);
  Details details;
  for (const auto& [key, value] : object.items()) {
    if (value.is_string()) details[key] = value;
  }
  return details;
}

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

}  // namespace thermite::ledger
