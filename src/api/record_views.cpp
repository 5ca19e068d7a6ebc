#include "api/record_views.hpp"

#include "agents/lanes/tuner.hpp"
#include "api/revision.hpp"

namespace thermite::api {
namespace {

using ledger::Choice;
using Form = ledger::Field::Form;

void write_member(JsonText& text, const ledger::Field&, bool* member) {
  text.written(*member ? "true" : "false");
}
void write_member(JsonText& text, const ledger::Field&, const Choice& member) {
  text.text_or_null(member.value);
}
template <typename T>
void write_member(JsonText& text, const ledger::Field& field, T* member) {
  if (field.is_null_if_empty && *member == T()) {
    text.written("null");
  } else if constexpr (std::is_same_v<T, std::string>) {
    field.form == Form::json ? text.written(*member) : text.value(*member);
  } else {
    field.form == Form::time ? text.value(format_time(static_cast<std::int64_t>(*member)))
                             : text.value(*member);
  }
}
template <typename T>
void write_member(JsonText& text, const ledger::Field& field, std::optional<T>* member) {
  if (*member) return write_member(text, field, &**member);
  text.written("null");
}

std::string type_of(const ledger::Field& field) {
  if (const auto* choice = std::get_if<Choice>(&field.member))
    return join(*choice->names, "|") + (choice->is_optional ? "?" : "");
  // In the order of ledger::Field::Member.
  constexpr auto kTypes =
      std::to_array<std::string_view>({"integer", "number", "boolean", "string", "integer?", "number?"});
  const std::string_view type = kTypes.at(field.member.index());
  const std::string mark = type.ends_with('?') || field.is_null_if_empty ? "?" : "";
  if (field.form != Form::plain) return (field.form == Form::time ? "string" : "object") + mark;
  return std::string(type.substr(0, type.find('?'))) + mark;
}

ledger::Session session_or_none(const Call& call, std::optional<Id> id) {
  return id ? call.ledger().get<ledger::Session>(*id) : ledger::Session();
}

Json effect_of(const Call& call, const ledger::Instruction& instruction) {
  const ledger::Session session = session_or_none(call, instruction.session);
  if (session.attempt && session.role == ledger::LaneRole::worker) {
    const ledger::Attempt attempt = call.ledger().attempt(*session.attempt);
    return fmt::format("{}; that session made attempt {} ({})", instruction.effect, attempt.id,
                       attempt.outcome());
  }
  if (session.ended_ms == 0) return instruction.effect;
  return fmt::format("{}; that session ended as {}", instruction.effect, session.outcome);
}

Json key_place_if(const ledger::Model& model, ledger::KeySource key) {
  return or_null(model.key == key ? model.key_place : "");
}

Json result_of(const ledger::KernelJob& job, const char* name) {
  return member(parse_object(job.result), name);
}

}  // namespace

double seconds_for(const Call& call, std::int64_t ms) {
  return static_cast<double>(ms - (call.caller.role == kOwner ? 0 : ms % 60'000)) / 1000;
}

JsonText& write(JsonText& text, const ledger::Fields& fields) {
  text.open('{');
  for (const ledger::Field& field : fields) {
    if (field.is_shown)
      std::visit([&](const auto& member) { write_member(text.key(field.name), field, member); },
                 field.member);
  }
  return text.close('}');
}

std::string to_text(const ledger::Fields& fields) {
  JsonText text;
  return write(text, fields).take();
}

std::vector<Field> shape_of(const ledger::Fields& fields, const std::vector<Field>& more) {
  std::vector<Field> shape;
  for (const ledger::Field& field : only(&ledger::Field::is_shown, fields))
    shape.push_back({field.name, type_of(field), field.about});
  for (const Field& field : more) {
    const auto own = std::ranges::find(shape, field.name, &Field::name);
    (own == shape.end() ? shape.emplace_back() : *own) = field;
  }
  return shape;
}

// An entry's value is an expression of `call` and the record `r`.
#define VALUE(...) []([[maybe_unused]] const Call& call, const auto& r) -> Json { return __VA_ARGS__; }
#define REVISION {{"revision", "string", "Changes with its settings"}, VALUE(revision_of(r))}

template <>
std::vector<Derived<ledger::Campaign>> derived() {
  const auto count_attempts = [](const Call& call, const ledger::Campaign& campaign) -> Json {
    std::int64_t attempts = 0;
    for (const auto& [outcome, count] : call.ledger().attempts.tallies(campaign.id)) attempts += count;
    return attempts;
  };
  return {{{"attempts", "integer"}, count_attempts},
          {{"counts", "{integer}", "Attempts by verdict or, without one, by state"},
           VALUE(call.ledger().attempts.tallies(r.id))},
          {{"wins", "integer",
            "Those that the champion holds. `counts.promoted` also has those that were rolled back"},
           VALUE(call.ledger().champions.count_wins(r.id))},
          {{"rolled_back", "integer", "Wins that the owner undid, by a rollback or a withdrawal"},
           VALUE(call.ledger().attempts.tallies(r.id)["promoted"] - call.ledger().champions.count_wins(r.id) -
                 call.ledger().champions.count_carries(r.id))},
          {{"working_seconds", "number", "In whole minutes, except for an owner"},
           VALUE(seconds_for(call, r.working_ms))},
          {{"judging_seconds", "number", "In whole minutes, except for an owner"},
           VALUE(seconds_for(call, r.judging_ms))},
          REVISION};
}

template <>
std::vector<Derived<ledger::Claim>> derived() {
  return {{{"source", "string"}, VALUE(call.ledger().get<ledger::Snapshot>(r.snapshot).source)},
          {{"claim", "string"}, VALUE(call.ledger().attempt(r.id).title)}};
}

template <>
std::vector<Derived<ledger::Idea>> derived() {
  const auto builds_on = [](const Call&, const ledger::Idea& idea) {
    Json attempts = Json::array();
    for (const std::optional<Id> attempt : {idea.first, idea.second}) {
      if (attempt) attempts.push_back(*attempt);
    }
    return attempts;
  };
  return {{{"builds_on", "[integer]", "Attempts"}, builds_on}};
}

template <>
std::vector<Derived<ledger::ImportedRun>> derived() {
  return {{{"title", "string"}, VALUE(call.ledger().attempt(r.id).title)}};
}

template <>
std::vector<Derived<ledger::Instruction>> derived() {
  return {
      {{"cause", "string"}, VALUE(r.cause.empty() ? "none was given" : r.cause)},
      {{"effect", "string"}, effect_of},
      {{"attempt", "integer?", "Of that session"}, VALUE(or_null(session_or_none(call, r.session).attempt))}};
}

template <>
std::vector<Derived<ledger::KernelJob>> derived() {
  return {{{"measured_on", "string?", "The device's model"}, VALUE(result_of(r, "device"))},
          {{"generated", "string?"}, VALUE(result_of(r, "text"))},
          {{"prefill_tps", "number?"}, VALUE(result_of(r, "prefill_tps"))},
          {{"decode_tps", "number?"}, VALUE(result_of(r, "decode_tps"))},
          {{"checks", "[KernelCheck]"}, VALUE(list_in(parse_object(r.result), "checks"))},
          {{"timings", "[KernelTiming]"}, VALUE(list_in(parse_object(r.result), "timings"))}};
}

template <>
std::vector<Derived<ledger::Lane>> derived() {
  return {{{"hosts", "[string]"}, VALUE(r.hosts.empty() ? Json::array() : Json(split(r.hosts, ',')))},
          {{"session", "integer?", "The one under way"},
           VALUE(session_or_none(call, r.session).ended_ms == 0 ? or_null(r.session) : Json())},
          {{"proposals_left", "integer?", "Of a tuner that was added with max_proposals"},
           VALUE(or_null(agents::proposals_left(call.ledger(), r)))},
          {{"has_kept_edits", "boolean"}, VALUE(!r.draft.empty())},
          REVISION};
}

template <>
std::vector<Derived<ledger::Model>> derived() {
  return {
      {{"key_file", "string?"}, VALUE(key_place_if(r, ledger::KeySource::file))},
      {{"key_env", "string?"}, VALUE(key_place_if(r, ledger::KeySource::environment))},
      {{"login_file", "string?"}, VALUE(key_place_if(r, ledger::KeySource::login))},
      {{"serving", "Serving?", "Of a model with gguf"}, VALUE(call.service.served_models().describe(r.name))},
      {{"retry_at", "string?"}, VALUE(or_null(r.trouble.empty() ? "" : format_time(r.not_before_ms)))},
      {{"needs_owner", "boolean", "Its trouble will not pass by itself"}, VALUE(r.needs_owner)},
      {{"max_output_tokens", "integer", "Of one reply"}, VALUE(r.reply_tokens())},
      {{"chosen_output_tokens", "integer?", "What max_output_tokens was set to, if it was"},
       VALUE(r.most_output_tokens > 0 ? Json(r.most_output_tokens) : Json())},
      REVISION};
}

template <>
std::vector<Derived<ledger::Question>> derived() {
  return {{{"claims", "integer", "It is open while there are none"},
           VALUE(call.ledger().research.count_answers(r.id))}};
}

template <>
std::vector<Derived<ledger::Session>> derived() {
  return {{{"task", "string"}, VALUE(r.task.empty() ? "A change of its own choice" : r.task)},
          {{"outcome", join(names_of<ledger::SessionOutcome>(), "|") + "?", "Null while it runs"},
           VALUE(r.ended_ms == 0 ? Json() : or_null(name_of(r.outcome)))},
          {{"detail", "string?"}, VALUE(r.ended_ms == 0 ? Json() : or_null(r.detail))},
          {{"usage", "Usage"}, VALUE(view(call, r.usage))}};
}

#undef REVISION
#undef VALUE

}  // namespace thermite::api
