#include "agents/lanes/instructions.hpp"
#include "agents/lanes/model_routing.hpp"
#include "agents/lanes/settings.hpp"
#include "agents/lanes/tuner.hpp"
#include "agents/session/runtimes.hpp"
#include "api/operations/table.hpp"
#include "api/revision.hpp"
#include "api/views.hpp"

namespace thermite::api {
namespace {

std::vector<Parameter> lane_settings() {
  std::vector<Parameter> parameters = settings_of(ledger::Lane().fields());
  std::ranges::find(parameters, "runtime", &Parameter::name)->choices = agents::runtime_names();
  return parameters;
}

ledger::Lane with_arguments(ledger::Lane lane, const Call& call) {
  // A command means something else to another runtime.
  if (call.has("runtime") && call.text("runtime") != lane.runtime) lane.command.clear();
  call.update("runtime", lane.runtime);
  if (agents::is_tuner(lane)) lane.model = lane.hosts = "";
  call.update(lane.fields());
  if (call.has("audit_above") && lane.role != ledger::LaneRole::auditor)
    throw BadInput("audit_above is for an auditor, and this is a {}", lane.role);
  if (lane.runtime != "builtin" && lane.runtime != "command" && !agents::is_tuner(lane))
    agents::find_program(lane);
  for (const std::string& name : agents::models_of(lane)) {
    const std::optional<ledger::Model> model = call.ledger().agents.find_model(name);
    if (model && lane.runtime != "builtin" && lane.runtime != "command")
      agents::as_agents_see(*model, lane.runtime);
  }
  return lane;
}

Result add_lane(Call& call) {
  const ledger::Lane lane = with_arguments({.campaign = call.campaign().id,
                                            .role = *call.choice<ledger::LaneRole>("role"),
                                            .runtime = call.has("command") ? "command" : "builtin"},
                                           call);
  return write_and_show<ledger::Lane>(call, [&](DataFolder& data) {
    return agents::add_lane(data, lane, call.caller.name, call.optional_integer("max_proposals"));
  });
}

Id named_lane(const Call& call, DataFolder& data) {
  return require_revision(call, data.ledger().get<ledger::Lane>(call.integer("lane"))).id;
}

Result steer_lane(Call& call, const std::function<void(DataFolder&, Id)>& change) {
  call.service.write([&](DataFolder& data) { change(data, named_lane(call, data)); });
  return show<ledger::Lane>(call, call.integer("lane"));
}

Result change_lane(Call& call) {
  return steer_lane(call, [&](DataFolder& data, Id id) {
    agents::reassign_lane(data, with_arguments(data.ledger().get<ledger::Lane>(id), call), call.decision());
  });
}

Result reset(Call& call) {
  return steer_lane(call, [&](DataFolder& data, Id id) { agents::reset_lane(data, id, call.decision()); });
}

template <ledger::LaneState state>
Result move_lane_to(Call& call) {
  return steer_lane(
      call, [&](DataFolder& data, Id id) { agents::set_lane_state(data, id, state, call.decision()); });
}

Result instruct(Call& call, Id (*give)(DataFolder&, Id, const std::string&, const campaign::Decision&)) {
  return write_and_show<ledger::Instruction>(call, [&](DataFolder& data) {
    const Id whom = call.has("lane") ? named_lane(call, data) : call.integer("campaign");
    return give(data, whom, call.text("text"), call.decision());
  });
}

Result withdraw_instruction(Call& call) {
  call.service.write([&](DataFolder& data) {
    agents::withdraw_instruction(data, call.integer("instruction"), call.caller.name);
  });
  return show<ledger::Instruction>(call, call.integer("instruction"));
}

Entry action(const std::string& verb, const char* about) {
  return Entry(verb + "_lane", "POST /api/v1/lanes/{lane}/" + verb, "lane " + verb)
      .about(about)
      .takes({reason(), revision_parameter()});
}

Result list_lanes(Call& call) { return page_of(call, call.ledger().agents.lanes(call.campaign().id)); }

Result add_rule(Call& call) { return instruct(call, agents::add_rule); }

Result list_instructions(Call& call) {
  return page_of(
      call, call.ledger().agents.instructions(call.campaign().id, call.cursor(), call.integer("limit") + 1));
}

}  // namespace

std::vector<Operation> lane_operations() {
  return {
      Entry("add_lane", "POST /api/v1/campaigns/{campaign}/lanes", "lane add")
          .about("Add a lane, which runs one fresh agent after another. What a worker leaves changed in its "
                 "checkout is submitted")
          .takes({choice<ledger::LaneRole>("role", "A campaign may have many workers, and one of each other")
                      .by_default("worker"),
                  integer("max_proposals", "A tuner's lane ends after this many, or with no more to try")})
          .takes(lane_settings())
          .gives("Lane", add_lane, 201),
      Entry("list_lanes", "GET /api/v1/campaigns/{campaign}/lanes", "lane list")
          .about("List a campaign's lanes, each with what it is doing or waiting for")
          .open_to(kPeople)
          .gives("LanePage", list_lanes),
      Entry("get_lane", "GET /api/v1/lanes/{lane}", "lane show")
          .about("Show a lane")
          .open_to(kPeople)
          .gives("Lane", [](Call& call) { return show<ledger::Lane>(call, call.integer("lane")); }),
      Entry("change_lane", "PATCH /api/v1/lanes/{lane}", "lane change")
          .about("Reassign a lane to another runtime or model, or change its limits. The agent at work keeps "
                 "its model")
          .takes({reason(), revision_parameter()})
          .takes(lane_settings())
          .gives("Lane", change_lane),
      action("message",
             "Say something to a lane, once. It arrives with the agent's next request to its model, or else "
             "in the next brief")
          .takes({text("text", "What to say").required()})
          .gives("Instruction", [](Call& call) { return instruct(call, agents::message_lane); }),
      action("redirect", "Drop a lane's present work, and give it a direction that stands")
          .takes({text("text", "What it should work on from now on").required()})
          .gives("Instruction", [](Call& call) { return instruct(call, agents::redirect_lane); }),
      action("reset", "Drop a lane's present work, its kept edits and its notes").gives("Lane", reset),
      action("pause", "Pause a lane. Its agent stops, and its edits are kept")
          .gives("Lane", move_lane_to<ledger::LaneState::paused>),
      action("resume", "Resume a lane, and end any wait that its failures caused")
          .gives("Lane", move_lane_to<ledger::LaneState::running>),
      Entry("remove_lane", "DELETE /api/v1/lanes/{lane}", "lane remove")
          .about("Remove a lane. Its sessions and attempts stay on record")
          .takes({reason(), revision_parameter()})
          .gives("Lane", move_lane_to<ledger::LaneState::removed>),
      Entry("add_rule", "POST /api/v1/campaigns/{campaign}/instructions", "instruction add")
          .about("Give a standing instruction. It is in every brief of the campaign, and is never cut")
          .takes({text("text", "The instruction").required(), reason()})
          .gives("Instruction", add_rule, 201),
      Entry("list_instructions", "GET /api/v1/campaigns/{campaign}/instructions", "instruction list")
          .about("List all that lanes were told, newest first, each with its author, cause and effect")
          .open_to(kPeople)
          .takes({limit(), cursor()})
          .gives("InstructionPage", list_instructions),
      Entry("withdraw_instruction", "DELETE /api/v1/instructions/{instruction}", "instruction withdraw")
          .about("End a standing instruction or a redirect, or drop a message that is yet to be delivered")
          .takes({integer("instruction", "Its id").required()})
          .gives("Instruction", withdraw_instruction)};
}

}  // namespace thermite::api
