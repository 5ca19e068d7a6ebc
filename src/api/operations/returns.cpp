// What each line of search and each model has brought for its cost.

#include "api/operations/table.hpp"
#include "api/views.hpp"
#include "campaign/credit.hpp"

namespace thermite::api {
namespace {

using Credits = std::vector<campaign::Credit>;

Credits credits_of(const Call& call) {
  return campaign::read_credits(call.ledger(), call.campaign().id, call.caller.role == kOwner);
}

Json return_on(const ledger::Effort& effort, const Credits& credits,
               const std::function<bool(const ledger::Session&)>& counts) {
  double wins = 0;
  double gain = 0;
  for (const campaign::Credit& credit : credits) {
    wins += counts(credit.session) ? credit.wins : 0;
    gain += counts(credit.session) ? credit.gain : 0;
  }
  return {{"sessions", effort.sessions},
          {"dollars", effort.dollars},
          {"wins", wins},
          {"gain", gain},
          {"gain_per_dollar", effort.dollars > 0 ? Json(gain / effort.dollars) : Json()}};
}

Result list_lines(Call& call) {
  const ledger::Ledger& ledger = call.ledger();
  const Id campaign = call.campaign().id;
  const Credits credits = credits_of(call);
  Result result = page_of(
      call, ledger.lines.list(campaign, call.has("open") ? std::optional(call.flag("open")) : std::nullopt,
                              call.cursor(), call.integer("limit") + 1));
  for (Json& line : result.value["items"]) {
    const Id id = line["id"];
    line.update(return_on(ledger.lines.effort_on(id), credits,
                          [&](const ledger::Session& session) { return session.line == id; }));
  }
  return result;
}

Result list_model_returns(Call& call) {
  const Credits credits = credits_of(call);
  Json items;
  for (const auto& entry : call.ledger().lines.effort_by_model(call.campaign().id, 0)) {
    items.push_back(return_on(entry.second, credits,
                              [&](const ledger::Session& session) { return session.model == entry.first; }));
    items.back()["model"] = entry.first;
  }
  return {page(std::move(items), {})};
}

std::vector<Field> with_returns(std::vector<Field> fields, std::ptrdiff_t place) {
  fields.insert(fields.begin() + place,
                {{"sessions", "integer"},
                 {"dollars", "number"},
                 {"wins", "number", "Those that stand. Sessions that made one together share it equally"},
                 {"gain", "number", "The sum of their confirmed gains, as a fraction"},
                 {"gain_per_dollar", "number?", "Null if it cost nothing"}});
  return fields;
}

}  // namespace

std::vector<Operation> return_operations() {
  return {
      Entry("list_lines", "GET /api/v1/campaigns/{campaign}/lines", "campaign lines")
          .about("List a campaign's lines of search, newest first, each with its proven gain for a dollar")
          .open_to(kPeople)
          .takes({flag("open", "Only those that go on or, if false, those that have ended"), limit(100),
                  cursor()})
          .on(Threads::slow)
          .with_shape("Line", with_returns(shape_of<ledger::Line>(), 3))
          .gives("LinePage", list_lines),
      Entry("list_model_returns", "GET /api/v1/campaigns/{campaign}/models", "campaign models")
          .about(
              "List the models that a campaign's workers have used, each with its proven gain for a dollar")
          .open_to(kPeople)
          .on(Threads::slow)
          .with_shape("ModelReturn", with_returns({{"model", "string"}}, 1))
          .gives("ModelReturnPage", list_model_returns)};
}

}  // namespace thermite::api
