// What an agent outside a lane may try before it submits.

#include "api/operations/table.hpp"
#include "api/views.hpp"
#include "base/hash.hpp"
#include "campaign/inspection.hpp"
#include "campaign/profiles.hpp"
#include "campaign/whole_change.hpp"
#include "judge/for_agents.hpp"

namespace thermite::api {
namespace {

using Describe = std::function<Json(const Loans::Request&, const judge::Judgement&)>;

Json told(std::string text, bool has_worked) {
  return {{"text", std::move(text)}, {"state", has_worked ? "done" : "failed"}, {"url", nullptr}};
}

// The code that the call is about.
std::string commit_to_try(const Call& call, const ledger::Campaign& campaign) {
  if (!call.has("patch")) {
    if (call.has("base")) throw BadInput("a base is for a patch");
    if (!call.has("parent")) return campaign.champion;
    if (call.attempt("parent").campaign != campaign.id)
      throw BadInput("attempt {} belongs to another campaign", call.integer("parent"));
    return campaign::code_of(call.ledger(), call.attempt("parent"));
  }
  call.require_room();
  call.service.charge_for_storing(call.caller, call.text("patch").size());
  repo::Repository git = call.repository(campaign);
  const campaign::Draft draft = campaign::draft_attempt(call.ledger(), git, campaign,
                                                        {.title = "A trial",
                                                         .patch = call.text("patch"),
                                                         .parent = call.optional_integer("parent"),
                                                         .base = call.text("base")});
  if (draft.verdict) throw BadInput("{}", draft.verdict->reason);
  const repo::Merge merge = git.merge(campaign.champion, draft.attempt.commit);
  if (merge.commit.empty()) throw Conflict("{}", campaign::describe_conflict(merge));
  return merge.commit;
}

Loans::Request ask_for_loan(const Call& call, judge::Purpose purpose, const std::string& key) {
  const ledger::Campaign campaign = call.campaign();
  if (campaign.state != ledger::CampaignState::running &&
      (call.caller.role != kOwner || !campaign::is_open(campaign)))
    throw Conflict("campaign {} is {}, so nothing of it may use a device", campaign.id, campaign.state);
  const std::string commit = commit_to_try(call, campaign);
  Loans::Request request{.epoch = campaign.epoch, .caller = call.caller.name};
  call.service.write([&](DataFolder& data) {
    const bool is_repair =
        purpose == judge::Purpose::preview && campaign::needs_repair(data.ledger(), campaign);
    judge::Job job = data.job(campaign.id, is_repair ? judge::Purpose::repair : purpose);
    job.champion = campaign.champion;
    job.candidate = commit;
    job.sampling_seconds = static_cast<double>(call.optional_integer("sampling_seconds").value_or(1));
    const auto loan = request.loan = std::make_shared<campaign::Loan>(std::move(job));
    request.answer = loan->answer.get_future();
    request = call.service.loans().add(key, request);
    if (request.loan == loan) call.service.scheduler().lend(campaign.id, loan);
  });
  return request;
}

Result try_on_device(Call& call, judge::Purpose purpose, const Describe& describe) {
  Json arguments = call.arguments();
  arguments.erase("seconds");
  const std::string key = sha256(dump({call.caller.name, call.operation().name, arguments}));
  const std::optional<Loans::Request> known = call.service.loans().find(key);
  const Loans::Request request = known ? *known : ask_for_loan(call, purpose, key);
  if (request.is_done()) {
    call.service.loans().remove(key);
    return {describe(request, request.answer.get())};
  }
  if (call.age_seconds() < static_cast<double>(call.integer("seconds"))) return {.is_pending = true};
  Json waiting = told(fmt::format("It {}. Make the same call again to wait for it.\n",
                                  request.loan->has_device ? "is under way" : "waits for a device"),
                      true);
  waiting["state"] = "waiting";
  return {waiting};
}

Result measure_patch(Call& call) {
  return try_on_device(call, judge::Purpose::preview,
                       [](const Loans::Request& request, const judge::Judgement& judgement) {
                         return told(judge::describe_for_agents(request.loan->job, judgement) +
                                         "This is unofficial; only a submitted attempt gets a verdict.\n",
                                     judge::has_worked(judgement));
                       });
}

Result profile_code(Call& call) {
  const ledger::Campaign campaign = call.campaign();
  if (const auto known = call.has("patch") ? std::nullopt
                                           : campaign::find_whole_profile(call.ledger(), campaign,
                                                                          commit_to_try(call, campaign)))
    return {told(judge::describe_profile(*known), true)};
  return try_on_device(
      call, judge::Purpose::profile, [&](const Loans::Request& request, const judge::Judgement& judgement) {
        const judge::Job& job = request.loan->job;
        if (!judgement.profile) return told(judge::describe_for_agents(job, judgement), false);
        if (job.candidate == job.champion && !judgement.profile->parts.empty())
          call.service.write([&](DataFolder& data) {
            campaign::store_profile(data, {campaign.id, {}, job.candidate, "", request.epoch}, judgement);
          });
        return told(judge::describe_profile(*judgement.profile), !judgement.profile->parts.empty());
      });
}

Result make_sample_input(Call& call) {
  return try_on_device(
      call, judge::Purpose::sample, [&](const Loans::Request&, const judge::Judgement& judgement) {
        if (!judgement.sample_input)
          return told(fmt::format("There is no input to give: {}.\n", judgement.reason), false);
        const Id campaign = call.integer("campaign");
        const std::int64_t id = call.service.loans().keep_input(
            campaign, from_base64(judgement.sample_input->base64).value_or(""));
        const std::string url = call.link_to("get_sample_input", {{"campaign", campaign}, {"input", id}});
        Json answer =
            told(judge::describe_sample_input(*judgement.sample_input,
                                              "at this link, which needs no token for ten minutes: " + url),
                 true);
        answer["url"] = url;
        return answer;
      });
}

Result download_input(Call& call) {
  std::optional<std::string> bytes =
      call.service.loans().find_input(call.campaign().id, call.integer("input"));
  if (!bytes) throw NotFound("that input is no longer kept; sample_input makes another");
  return download(std::move(*bytes), "input");
}

Json profile_view(const ledger::Ledger& ledger, Id campaign, std::int64_t epoch, const std::string& commit) {
  const std::optional<ledger::StoredProfile> stored = ledger.profiles.find(campaign, epoch, commit);
  return stored ? Json::parse(stored->body) : Json();
}

Result show_profiles(Call& call) {
  const ledger::Ledger& ledger = call.ledger();
  const ledger::Campaign campaign = call.campaign();
  const std::optional<Id> id =
      call.has("attempt") ? call.optional_integer("attempt") : campaign.champion_attempt;
  Json answer{{"win", or_null(id)},
              {"before", nullptr},
              {"profile", profile_view(ledger, campaign.id, campaign.epoch, campaign.champion)}};
  if (!id) return {answer};
  const ledger::Attempt win = ledger.attempt(*id);
  if (win.campaign != campaign.id || win.verdict != Verdict::promoted)
    throw BadInput("attempt {} is not a win of campaign {}", *id, campaign.id);
  const ledger::Ruling ruling = ledger.ruling(win.ruling.value());
  answer["before"] = profile_view(ledger, campaign.id, ruling.epoch, ruling.champion);
  if (call.has("attempt")) answer["profile"] = profile_view(ledger, campaign.id, ruling.epoch, ruling.commit);
  return {answer};
}

}  // namespace

std::vector<Operation> loan_operations() {
  const Parameter patch = document("patch", "A unified diff, as for submit_attempt");
  const Parameter base = text("base", "The commit that the patch is written against. Default: the champion");
  const Parameter parent = integer("parent", "The attempt that it builds on, if not the champion");
  const Parameter seconds = integer("seconds", "The longest wait. After that, the same call waits on")
                                .within(0, 3600)
                                .by_default(45);
  const auto tool = [](const char* name, const char* route, const char* command) {
    return Entry(name, route, command).open_to(kOwner | kAgent).on(Threads::upload).as_tool();
  };
  return {
      tool("profile", "POST /api/v1/campaigns/{campaign}/profile", "campaign profile")
          .about("Show the functions and lines in which a measured run spends its time. That is the "
                 "champion's, or with a patch yours")
          .takes({patch, base, parent, seconds})
          .with_shape("AgentAnswer", {{"state", "done|failed|waiting"},
                                      {"text", "string"},
                                      {"url", "string?", "Of the whole of a sample input"}})
          .gives("AgentAnswer", profile_code),
      tool("sample_input", "POST /api/v1/campaigns/{campaign}/sample-inputs", "campaign sample-input")
          .about("Get an input like those that the judge measures on. It is never a private one")
          .takes({seconds})
          .gives("AgentAnswer", make_sample_input),
      tool("measure", "POST /api/v1/campaigns/{campaign}/measurements", "attempt measure")
          .about(
              "Build and check a patch, and measure it briefly beside the champion. No attempt is recorded")
          .takes({patch.required(), base, parent,
                  integer("sampling_seconds", "How long to measure").within(1, 30).by_default(1), seconds})
          .gives("AgentAnswer", measure_patch),
      Entry("get_sample_input", "GET /api/v1/campaigns/{campaign}/sample-inputs/{input}")
          .about("Download an input that sample_input has just made")
          .open_to(kOwner | kAgent)
          .gives("application/octet-stream", download_input),
      Entry("get_profile", "GET /api/v1/campaigns/{campaign}/profile")
          .about("Read the champion's stored profile with its stacks, and the one from before its last win")
          .open_to(kPeople | kAgent)
          .takes({integer("attempt", "Another win, for the profiles after and before it")})
          .on(Threads::slow)
          .with_shape("Profiles", {{"win", "integer?"},
                                   {"profile", "Profile?", "Null until it has been taken"},
                                   {"before", "Profile?"}})
          .with_shape(
              "Profile",
              {{"parts", "[ProfilePart]"}, {"runs", "integer"}, {"note", "string", "Why a part is missing"}})
          .with_shape("ProfilePart", {{"language", "string"},
                                      {"profiler", "string"},
                                      {"editable_share", "number"},
                                      {"functions", "[ProfileFunction]"},
                                      {"lines", "[ProfileLine]"},
                                      {"stacks", "[ProfileStack]"}})
          .with_shape(
              "ProfileFunction",
              {{"name", "string"},
               {"file", "string"},
               {"is_editable", "boolean"},
               {"self", "number", "Its share, with that of the code beneath it which cannot be edited"},
               {"total", "number", "With all that it calls"},
               {"mostly_in", "string"}})
          .with_shape("ProfileLine",
                      {{"file", "string"}, {"number", "integer"}, {"share", "number"}, {"text", "string"}})
          .with_shape("ProfileStack",
                      {{"functions", "[integer]", "Places in the part's list, the outermost first"},
                       {"share", "number"}})
          .gives("Profiles", show_profiles)};
}

}  // namespace thermite::api
