#include "agents/session/context.hpp"

#include <algorithm>

#include "agents/lanes/duties.hpp"
#include "agents/lanes/ideas.hpp"
#include "agents/lanes/instructions.hpp"
#include "agents/lanes/model_routing.hpp"
#include "agents/session/checkout.hpp"
#include "agents/session/kit_draft.hpp"
#include "agents/session/loan_tools.hpp"
#include "agents/wire/conversation.hpp"
#include "base/text.hpp"
#include "campaign/claims.hpp"
#include "campaign/holds.hpp"

namespace thermite::agents {
namespace {

using Run = std::function<std::string(const SessionContext&, const Json& given)>;

constexpr const char* kStopNow = "Your work is done; stop now.";

void require_arguments(const std::vector<Argument>& arguments, const Json& given) {
  for (const Argument& argument : arguments) {
    const bool is_there = argument.type == std::string_view("integer")
                              ? count_in(given, argument.name) > 0
                              : !trim(text_in(given, argument.name)).empty();
    if (argument.is_required && !is_there)
      throw BadInput("{} is required, as {}: {}", argument.name, argument.type, argument.about);
  }
}

// For a tool that needs the data folder, which it gets only while its session runs.
Run while_running(const std::function<std::string(DataFolder&, const Session&, const Json&)>& action) {
  return [action](const SessionContext& context, const Json& given) {
    return context.query(
        [&](DataFolder& data) { return action(data, require_running(data, context.id()), given); });
  };
}

std::optional<Id> id_in(const Json& given, const char* name) {
  return count_in(given, name) > 0 ? std::optional(count_in(given, name)) : std::nullopt;
}

std::string submit(const SessionContext& context, const Json& given) {
  const Work work =
      require_work(context, {"", text_in(given, "title"), text_in(given, "hypothesis"),
                             member(given, "clean_up") == true, member(given, "unfinished") == true});
  const Id attempt = context.query([&](DataFolder& data) { return submit_work(data, context.id(), work); });
  return fmt::format("Submitted as attempt {}. {}", attempt, kStopNow);
}

std::string note(DataFolder& data, const Session& session, const Json& given) {
  save_note(data, session.id, text_in(given, "text"));
  return "Saved.";
}

std::string claim(DataFolder& data, const Session& session, const Json& given) {
  claim_idea(data, session.id, text_in(given, "title"));
  return "It is yours.";
}

std::string propose(DataFolder& data, const Session& session, const Json& given) {
  return fmt::format("Queued as idea {}.", add_idea(data, {.campaign = session.campaign,
                                                           .title = text_in(given, "title"),
                                                           .detail = text_in(given, "detail"),
                                                           .author = name_of(session.role),
                                                           .first = id_in(given, "builds_on"),
                                                           .second = id_in(given, "combined_with")}));
}

std::string drop(DataFolder& data, const Session& session, const Json& given) {
  const auto idea = data.ledger().get<Idea>(count_in(given, "idea"));
  if (idea.campaign != session.campaign || idea.priority > 0)
    throw BadInput("idea {} is the owner's, or another campaign's", idea.id);
  drop_idea(data, idea.id, name_of(session.role));
  return "Dropped.";
}

// It ends as it would if its agent had left with these words.
std::string finish(DataFolder& data, const Session& session, const Json& given) {
  const Duty& duty = duty_of(data.kit(session.campaign).manifest(), session.role);
  duty.conclude(data, session, {.remark = text_in(given, "summary")});
  return kStopNow;
}

// The owner chose those for this campaign's workers, so the supervisor cannot run up a bill with another.
void require_workers_model(const Ledger& ledger, Id campaign, const std::string& name) {
  std::set<std::string> names;
  for (const Lane& lane : ledger.agents.lanes(campaign)) {
    for (const Model& model : models_within_reach(ledger, lane)) {
      if (lane.role == LaneRole::worker && model.key != KeySource::login) names.insert(model.name);
    }
  }
  if (!names.contains(name))
    throw BadInput("`text` must name one of the workers' models: {}",
                   join({names.begin(), names.end()}, ", "));
}

std::string instruct(DataFolder& data, const Session& session, const Json& given) {
  auto lane = data.ledger().get<Lane>(count_in(given, "lane"));
  if (lane.campaign != session.campaign || lane.role != LaneRole::worker)
    throw BadInput("lane {} is not one of this campaign's workers", lane.id);
  const std::optional<InstructionKind> action = find_enum<InstructionKind>(text_in(given, "action"));
  const std::string text = one_line(text_in(given, "text"), 1500);
  const Decision decision{kSupervisor,
                          fmt::format("{} (session {}, woken because {})", one_line(text_in(given, "reason")),
                                      session.id, session.task)};
  Id id = 0;
  if (action == InstructionKind::message) {
    id = message_lane(data, lane.id, text, decision);
  } else if (action == InstructionKind::redirect) {
    id = redirect_lane(data, lane.id, text, decision);
  } else if (action == InstructionKind::reset) {
    id = reset_lane(data, lane.id, decision);
  } else if (action == InstructionKind::reassign) {
    require_workers_model(data.ledger(), lane.campaign, text);
    lane.model = text;
    id = reassign_lane(data, lane, decision);
  } else {
    throw BadInput("the action must be message, redirect, reset or reassign");
  }
  return "Done: " + data.ledger().get<Instruction>(id).effect;
}

std::string conclude(const SessionContext& context, const Json& given) {
  if (text_in(given, "code") != context.order.audit_code)
    throw BadInput("that is not the code from your task");
  const std::string answer = text_in(given, "answer");
  if (answer != "object" && answer != "no_objection")
    throw BadInput("the answer must be object or no_objection");
  context.daemon.with_data([&](DataFolder& data) {
    const Session session = require_running(data, context.id());
    const std::string reason = text_in(given, "reason");
    campaign::conclude_audit(data, *session.attempt, answer == "object", reason, lane_name(session.lane),
                             session.id);
    end_session(data, session.id, SessionOutcome::done, fmt::format("{}: {}", answer, reason));
  });
  return kStopNow;
}

std::string review(DataFolder& data, const Session& session, const Json& given) {
  const std::vector<ledger::Claim> left = data.ledger().research.claims_awaiting(session.id);
  const Id id = count_in(given, "claim");
  if (std::ranges::count(left, id, &ledger::Claim::id) == 0)
    throw BadInput("claim {} does not wait for your review", id);
  const std::string reviewer = session.model.empty() ? lane_name(session.lane) : session.model;
  campaign::review_claim(
      data, id, {text_in(given, "support"), text_in(given, "reason"), reviewer, id_in(given, "contradicts")});
  if (left.size() > 1) return fmt::format("Recorded; {} to go.", left.size() - 1);
  end_session(data, session.id, SessionOutcome::done, "it reviewed its claims");
  return kStopNow;
}

std::string submit_kit(const SessionContext& context, const Json& given) {
  keep_draft(context);
  context.daemon.with_data([&](DataFolder& data) {
    end_session(data, require_running(data, context.id()).id, SessionOutcome::done,
                text_in(given, "summary"));
  });
  return kStopNow;
}

std::vector<std::string> operations_for(const kit::Manifest& kit) {
  std::vector<std::string> names{"search",   "list_attempts",  "get_attempt",     "get_diff",
                                 "get_logs", "submit_finding", "search_knowledge"};
  if (kit.traits().takes_claims)
    names = {"search_knowledge", "submit_finding", "read_source",
             "submit_claim",     "list_claims",    "raise_question"};
  if (kit.traits().has_goal_list) names.emplace_back("list_goals");
  return names;
}

}  // namespace

Toolbox toolbox_for(const SessionContext& context) {
  const kit::Manifest& kit = context.manifest();
  const Duty& duty = duty_of(kit, context.order.lane.role);
  Toolbox box{context.order.session.campaign, lane_name(context.order.lane.id)};
  if (duty.history != Duty::History::none) box.operations = operations_for(kit);
  const auto add = [&](ToolKind kind, const Run& run, const char* about, const std::vector<Argument>& takes) {
    if (!duty.tools.contains(kind)) return;
    const auto checked = [&context, takes, run](const Json& given) {
      require_arguments(takes, given);
      return run(context, given);
    };
    box.tools.push_back(
        {kind == ToolKind::submit_kit ? "submit" : name_of(kind), about, schema_of(takes), checked});
  };
  const Argument summary{"summary", "What you did and why, in a sentence or two"};
  const Argument title{"title", "The change, in one line", true};
  add(ToolKind::save_note, while_running(note), "Leave a note for the next agent of your lane",
      {{"text", "What it should know", true}});
  add(ToolKind::claim_idea, while_running(claim),
      "Say which change you have chosen. It is refused if it was tried, or another lane has it", {title});
  if (kit.traits().has_code) {
    add(ToolKind::profile, profile,
        "Show the functions and lines in which a measured run spends its time, with your edits", {});
    add(ToolKind::sample_input, sample_input, "Get an input like those that the judge measures on, as a file",
        {});
  }
  add(ToolKind::measure, measure, "Build and check your edits, and measure them briefly beside the champion",
      {});
  // Elsewhere, the agent's own sandbox has all that the judge's has.
  if (kit.measure.gpus > 0 || !kit.measure.machines.empty())
    add(ToolKind::run_on_device, run_on_device,
        "Build your edits on the judge's device, and run a command there, such as a test or a profiler",
        {{"command", "For sh, in the checkout", true}});
  add(ToolKind::submit, submit, "Hand your edits in /work to the judge, which ends your work",
      {{"title", "What the change does, in one line", true},
       {"hypothesis", "Why it should help"},
       {"clean_up", "It only simplifies, and claims no gain; the kit must allow that", false, "boolean"},
       {"unfinished",
        "It is a step of a longer change, which the next agent should go on with. Say how in the hypothesis",
        false, "boolean"}});
  add(ToolKind::add_idea, while_running(propose), "Queue an idea for the next free lane",
      {title,
       {"detail", "Where, how and why"},
       {"builds_on", "An attempt whose edits it starts from", false, "integer"},
       {"combined_with", "A second one", false, "integer"}});
  add(ToolKind::drop_idea, while_running(drop), "Remove an idea from the queue",
      {{"idea", "Its id", true, "integer"}});
  add(ToolKind::instruct, while_running(instruct),
      "Steer a lane. A message is said once. A redirect drops its work, and stands. A reset "
      "drops its work and notes",
      {{"lane", "Its id", true, "integer"},
       {"action", "message, redirect, reset or reassign", true},
       {"text", "The words or, to reassign, another worker's model"},
       {"reason", "Why, for the record", true}});
  add(ToolKind::finish, while_running(finish), "End your work", {summary});
  add(ToolKind::conclude_audit, conclude, "Give your answer, which ends your work",
      {{"code", "From your task", true},
       {"answer", "object, or no_objection", true},
       {"reason", "For the owner", true}});
  add(ToolKind::review_claim, while_running(review), "Say whether a quote supports its claim",
      {{"claim", "Its id", true, "integer"},
       {"support", "supports, partly or unsupported", true},
       {"reason", "In one sentence", true},
       {"contradicts", "Another claim that cannot be true with it", false, "integer"}});
  add(ToolKind::try_kit, try_kit,
      "Build, check and measure the project with the kit in /draft, and try to cheat it", {});
  add(ToolKind::submit_kit, submit_kit, "Hand the kit in /draft to its owner, which ends your work",
      {summary});
  return box;
}

}  // namespace thermite::agents
