#include "api/operation.hpp"

#include <algorithm>

#include "api/operations/table.hpp"

namespace thermite::api {

Json Parameter::schema() const {
  Json schema{{"type", "string"}, {"description", about}};
  if (type == Type::flag) schema["type"] = "boolean";
  if (type == Type::integer) {
    schema["type"] = "integer";
    schema["minimum"] = least;
    if (most != std::numeric_limits<std::int64_t>::max()) schema["maximum"] = most;
  }
  if (type == Type::number) schema["type"] = "number";
  if (type == Type::number && most != Parameter().most)
    schema.update({{"minimum", least}, {"maximum", most}});
  if (!choices.empty()) schema["enum"] = choices;
  if (!otherwise.is_null()) schema["default"] = otherwise;
  return schema;
}

Json schema_of(const std::vector<Parameter>& parameters) {
  Json schema{{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  for (const Parameter& parameter : parameters) {
    schema["properties"][parameter.name] = parameter.schema();
    if (parameter.is_required) schema["required"].push_back(parameter.name);
  }
  return schema;
}

std::vector<Parameter> settings_of(const ledger::Fields& fields) {
  using enum Parameter::Type;
  // In the order of ledger::Field::Member.
  constexpr auto kTypes = std::to_array({integer, number, flag, text, integer, number, text});
  std::vector<Parameter> parameters;
  for (const ledger::Field& field : only(&ledger::Field::is_setting, fields)) {
    parameters.push_back(
        Parameter{field.name, kTypes.at(field.member.index()), field.about}.within(field.least, field.most));
    if (const auto* choice = std::get_if<ledger::Choice>(&field.member))
      parameters.back().choices = *choice->names;
  }
  return parameters;
}

const Parameter* Operation::find(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters, parameter, &Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

Entry::Entry(std::string name, std::string_view route, std::string command)
    : operation_{.name = std::move(name), .command = std::move(command)} {
  operation_.method = take_word(route);
  operation_.path = take_word(route);
  operation_.threads = operation_.method == "GET" ? Threads::read : Threads::write;
  for (const std::string_view part : split(operation_.path, '/')) {
    if (!part.starts_with('{')) continue;
    const std::string id(part.substr(1, part.size() - 2));
    operation_.parameters.push_back({id, Parameter::Type::integer, fmt::format("The {}'s id", id), true});
  }
}

Entry& Entry::takes(const std::vector<Parameter>& parameters) {
  std::vector<Parameter>& all = operation_.parameters;
  for (const Parameter& parameter : parameters) {
    const auto id = std::ranges::find(all, parameter.name, &Parameter::name);
    (id == all.end() ? all.emplace_back() : *id) = parameter;
  }
  return *this;
}

const std::vector<Operation>& operations() {
  static const std::vector<Operation> table = [] {
    std::vector<Operation> all;
    for (const auto part :
         {campaign_operations,     submission_operations, loan_operations,      attempt_operations,
          evidence_operations,     champion_operations,   export_operations,    model_operations,
          lane_operations,         session_operations,    return_operations,    daemon_operations,
          token_operations,        chart_operations,      kit_setup_operations, kernel_operations,
          sign_in_operations,      knowledge_operations,  history_operations,   goal_operations,
          claim_operations,        machine_operations,    rig_operations,       worth_operations,
          pull_request_operations, follow_operations})
      std::ranges::move(part(), std::back_inserter(all));
    return all;
  }();
  return table;
}

const Operation* find_operation(std::string_view name) {
  const auto found = std::ranges::find(operations(), name, &Operation::name);
  return found == operations().end() ? nullptr : &*found;
}

}  // namespace thermite::api
