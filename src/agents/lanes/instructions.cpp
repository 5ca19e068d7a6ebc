#include "agents/lanes/instructions.hpp"

#include <algorithm>

#include "agents/lanes/ideas.hpp"
#include "agents/lanes/model_routing.hpp"
#include "agents/lanes/sessions.hpp"
#include "agents/lanes/settings.hpp"
#include "agents/lanes/tuner.hpp"
#include "base/text.hpp"

namespace thermite::agents {
namespace {

constexpr std::size_t kMostTextBytes = 4000;
// Rules of a campaign, or messages for a lane from people, or from others.
constexpr std::ptrdiff_t kMostInForce = 20;

// One that has a text, and is in force from now on.
Instruction with_text(Id campaign, std::optional<Id> lane, InstructionKind kind, const std::string& text) {
  if (trim(text).empty() || text.size() > kMostTextBytes)
    throw BadInput("an instruction has 1 to {} bytes", kMostTextBytes);
  return {.campaign = campaign, .lane = lane, .kind = kind, .text = printable(trim(text)), .in_force = true};
}

Lane lane_in_use(DataFolder& data, Id id) {
  auto lane = data.ledger().get<Lane>(id);
  if (lane.state == LaneState::removed) throw Conflict("lane {} was removed", id);
  return lane;
}

Lane lane_that_reads(DataFolder& data, Id id) {
  Lane lane = lane_in_use(data, id);
  if (is_tuner(lane)) throw Conflict("lane {} is the tuner's, which reads no instructions", id);
  return lane;
}

// `act` returns the effect.
Id give(DataFolder& data, Instruction instruction, const Decision& decision,
        const std::function<std::string()>& act) {
  Ledger& ledger = data.ledger();
  instruction.author = decision.by;
  instruction.cause = one_line(decision.reason, 500);
  instruction.created_ms = data.clock().now_ms();
  const auto is_alike = [&](const Instruction& other) {
    return other.kind == instruction.kind && other.lane == instruction.lane &&
           is_from_a_person(other) == is_from_a_person(instruction);
  };
  if (std::ranges::count_if(ledger.agents.instructions_in_force(instruction.campaign), is_alike) >=
      kMostInForce)
    throw Conflict("{} such {}s are in force, which is the most; withdraw one first", kMostInForce,
                   instruction.kind);
  ledger.atomically([&] {
    instruction.effect = act();
    instruction.id = ledger.save(instruction);
    ledger.record(ledger::kInstructionGiven, instruction.campaign, {},
                  {{"lane", instruction.lane ? std::to_string(*instruction.lane) : ""},
                   {"kind", name_of(instruction.kind)},
                   {"text", instruction.text},
                   {"reason", instruction.cause},
                   {"by", instruction.author}});
  });
  return instruction.id;
}

void retire(DataFolder& data, Instruction instruction, const std::string& why) {
  instruction.in_force = false;
  instruction.effect = instruction.session ? fmt::format("{}; {}", instruction.effect, why)
                                           : why + ", before any agent got it";
  data.ledger().save(instruction);
}

void retire_all(DataFolder& data, const Lane& lane, InstructionKind kind, const Decision& decision,
                const std::string& why) {
  for (const Instruction& earlier : data.ledger().agents.instructions_in_force(lane.campaign)) {
    const bool is_allowed = !is_from_a_person(earlier) || is_from_a_person({.author = decision.by});
    if (earlier.lane == lane.id && earlier.kind == kind && is_allowed) retire(data, earlier, why);
  }
}

// Says what that ended.
std::string interrupt(DataFolder& data, const Lane& lane, const std::string& why, bool keeps_edits) {
  Session session = last_session(data.ledger(), lane);
  if (!lane.session || session.ended_ms != 0) return {};
  session.keeps_edits = session.keeps_edits && keeps_edits;
  data.ledger().save(session);
  end_session(data, session.id, SessionOutcome::interrupted, why);
  return fmt::format("it ended session {}; ", session.id);
}

std::string drop_work(DataFolder& data, Lane& lane, const std::string& why) {
  const std::string ended = interrupt(data, lane, why, false);
  const Session last = last_session(data.ledger(), lane);
  const bool is_submitted = lane.awaited || (last.attempt && last.ended_ms == 0);
  if (!is_submitted || lane.state == LaneState::removed) return_idea(data, lane);
  lane.draft.clear();
  return ended;
}

// A supervisor acts because a lane keeps failing. If that ended the back-off, the two would wake each other
// for good.
void start_afresh(Lane& lane, const Decision& decision) {
  if (is_from_a_person({.author = decision.by})) lane.failures = lane.misses = lane.not_before_ms = 0;
}

}  // namespace

Id add_rule(DataFolder& data, Id campaign, const std::string& text, const Decision& decision) {
  const Instruction rule = with_text(data.ledger().campaign(campaign).id, {}, InstructionKind::rule, text);
  return give(data, rule, decision, [] { return "it stands in every brief"; });
}

Id message_lane(DataFolder& data, Id lane_id, const std::string& text, const Decision& decision) {
  const Lane lane = lane_that_reads(data, lane_id);
  return give(data, with_text(lane.campaign, lane_id, InstructionKind::message, text), decision,
              [] { return "it waits for the agent's next request, or for the next agent"; });
}

Id redirect_lane(DataFolder& data, Id lane_id, const std::string& text, const Decision& decision) {
  Lane lane = lane_that_reads(data, lane_id);
  return give(data, with_text(lane.campaign, lane_id, InstructionKind::redirect, text), decision, [&] {
    retire_all(data, lane, InstructionKind::redirect, decision, "a later one replaced it");
    const std::string ended = drop_work(data, lane, decision.by + " redirected the lane");
    start_afresh(lane, decision);
    data.ledger().save(lane);
    return ended + "it stands in the lane's briefs";
  });
}

Id reset_lane(DataFolder& data, Id lane_id, const Decision& decision) {
  Lane lane = lane_in_use(data, lane_id);
  return give(data, {.campaign = lane.campaign, .lane = lane_id, .kind = InstructionKind::reset}, decision,
              [&] {
                retire_all(data, lane, InstructionKind::message, decision, "a reset dropped it");
                const std::string ended = drop_work(data, lane, decision.by + " reset the lane");
                start_afresh(lane, decision);
                data.ledger().agents.forget_notes(lane_id, 0);
                data.ledger().save(lane);
                return ended + "the next agent starts from the champion, without kept edits or notes";
              });
}

Id reassign_lane(DataFolder& data, const Lane& changed, const Decision& decision) {
  const Lane before = lane_in_use(data, changed.id);
  Lane lane = checked_lane(data, changed);
  std::string text = fmt::format("{}{}{}{}{}{}{}", lane.runtime, lane.command.empty() ? "" : " ",
                                 one_line(lane.command), lane.model.empty() ? "" : " with the model ",
                                 lane.model, lane.hosts.empty() ? "" : ", reaching ", lane.hosts);
  const auto mention = [&]<class T>(const char* name, T Lane::* setting) {
    if (lane.*setting != before.*setting) text += fmt::format(", {} {}", name, lane.*setting);
  };
  mention("brief_tokens", &Lane::brief_tokens);
  mention("max_session_seconds", &Lane::most_session_seconds);
  mention("max_silence_seconds", &Lane::most_silence_seconds);
  mention("max_memory_mib", &Lane::most_memory_mib);
  mention("max_disk_mib", &Lane::most_disk_mib);
  mention("audit_above", &Lane::audit_above);
  const Instruction change{
      .campaign = lane.campaign, .lane = lane.id, .kind = InstructionKind::reassign, .text = text};
  return give(data, change, decision, [&] {
    start_afresh(lane, decision);
    lane.sessions = 0;  // Another agent has other costs.
    data.ledger().save(lane);
    return "it holds from the lane's next session";
  });
}

Id set_lane_state(DataFolder& data, Id lane_id, LaneState state, const Decision& decision) {
  Lane lane = lane_in_use(data, lane_id);
  using Kind = InstructionKind;
  using enum LaneState;
  const std::map<LaneState, Kind> kinds{
      {paused, Kind::pause}, {running, Kind::resume}, {removed, Kind::remove}};
  return give(data, {.campaign = lane.campaign, .lane = lane_id, .kind = kinds.at(state)}, decision, [&] {
    lane.state = state;
    lane.activity = fmt::format("{} by {}", state == running ? "resumed" : name_of(state), decision.by);
    std::string effect = "the lane works again";
    if (state == running) {
      start_afresh(lane, decision);
      for (const Model& model : models_within_reach(data.ledger(), lane)) {
        if (model.needs_owner) clear_fault(data, model.name, true);
      }
    } else if (state == paused) {
      effect = interrupt(data, lane, decision.by + " paused the lane", true) + "its edits are kept";
    } else {
      for (const Kind kind : {Kind::message, Kind::redirect})
        retire_all(data, lane, kind, {"owner"}, "the lane was removed");
      lane.awaited.reset();
      effect = drop_work(data, lane, decision.by + " removed the lane") + "its sessions stay on record";
    }
    data.ledger().save(lane);
    return effect;
  });
}

void withdraw_instruction(DataFolder& data, Id id, const std::string& by) {
  const auto instruction = data.ledger().get<Instruction>(id);
  if (!instruction.in_force) throw Conflict("instruction {} is not in force: {}", id, instruction.effect);
  data.ledger().atomically([&] {
    retire(data, instruction, by + " withdrew it");
    data.ledger().record(ledger::kLaneChanged, instruction.campaign, {},
                         {{"reason", fmt::format("instruction {} was withdrawn", id)}, {"by", by}});
  });
}

std::vector<Instruction> instructions_for(const Ledger& ledger, Id campaign, Id lane, Id after) {
  std::vector<Instruction> found = ledger.agents.instructions_in_force(campaign);
  std::erase_if(found,
                [&](const Instruction& one) { return one.id <= after || one.lane.value_or(lane) != lane; });
  return found;
}

void mark_delivered(DataFolder& data, const std::vector<Instruction>& instructions, Id session) {
  // An agent that is being stopped can no longer act on them.
  if (instructions.empty() || data.ledger().get<Session>(session).outcome) return;
  for (const Instruction& given : instructions) {
    auto instruction = data.ledger().get<Instruction>(given.id);
    if (instruction.session) continue;
    const bool is_message = instruction.kind == InstructionKind::message;
    instruction.session = session;
    instruction.effect = fmt::format("{}session {} got it{}", is_message ? "" : instruction.effect + "; ",
                                     session, is_message ? "" : " first");
    instruction.in_force = instruction.in_force && !is_message;
    data.ledger().save(instruction);
  }
}

void expire_redirects(DataFolder& data, const Lane& lane) {
  constexpr std::int64_t kSessions = 10;
  for (const Instruction& given : instructions_for(data.ledger(), lane.campaign, lane.id)) {
    if (given.kind != InstructionKind::redirect || is_from_a_person(given) || !given.session) continue;
    const std::vector<Session> latest = data.ledger().agents.sessions(lane.campaign, lane.id, {}, kSessions);
    if (std::ssize(latest) == kSessions && latest.back().id >= *given.session)
      retire(data, given, fmt::format("it ended after {} sessions", kSessions));
  }
}

std::string attributed(const Instruction& instruction) {
  if (is_from_a_person(instruction)) return "From the owner: " + instruction.text;
  return "From the supervisor: " + one_line(instruction.text, kMostTextBytes);
}

bool is_from_a_person(const Instruction& instruction) {
  return instruction.author != kCode && instruction.author != kSupervisor;
}

}  // namespace thermite::agents
