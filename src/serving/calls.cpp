#include "serving/calls.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace thermite::serving {
namespace {

// A template writes the arguments back in their order, and the next prompt should start as this reply did.
using OrderedJson = nlohmann::ordered_json;

const Json& find_tool(const Json& tools, std::string_view name) {
  static const Json missing;
  const auto found = std::find_if(tools.begin(), tools.end(), [&](const Json& tool) {
    return text_in(member(tool, "function"), "name") == name;
  });
  return found == tools.end() ? missing : member(*found, "function");
}

// Discarded if it is not JSON, or too deep to copy.
OrderedJson parse_value(std::string_view text) {
  const bool is_sound = !parse_object(fmt::format(R"({{"value": {}}})", text)).is_null();
  return OrderedJson::parse(is_sound ? text : "", nullptr, false);
}

std::string written(const OrderedJson& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<Call> read_json_call(std::string_view text) {
  const OrderedJson call = parse_value(text);
  if (!call.is_object() || !call.contains("name") || !call["name"].is_string()) return std::nullopt;
  const char* key = call.contains("arguments") ? "arguments" : "parameters";
  OrderedJson arguments = call.contains(key) ? call[key] : OrderedJson::object();
  if (arguments.is_string()) arguments = parse_value(arguments.get<std::string>());
  if (!arguments.is_object()) return std::nullopt;
  return Call{call["name"].get<std::string>(), written(arguments)};
}

// Adds a schema, and those that it refers to or chooses among.
void add_branches(const Json& schema, const Json& root, std::vector<const Json*>& branches) {
  constexpr std::size_t kMostBranches = 200;  // It may refer to itself.
  if (branches.size() == kMostBranches) return;
  branches.push_back(&schema);
  for (const char* key : {"anyOf", "oneOf", "allOf"}) {
    for (const Json& each : list_in(schema, key)) add_branches(each, root, branches);
  }
  const std::string reference = text_in(schema, "$ref");
  if (!reference.starts_with("#/")) return;
  const Json* target = &root;
  for (const std::string_view step : split(std::string_view(reference).substr(2), '/'))
    target = &member(*target, std::string(step).c_str());
  add_branches(*target, root, branches);
}

// The JSON types that a tool allows for one parameter. An integer counts as a number.
std::set<std::string> types_of(const std::string& name, const Json& parameters) {
  std::vector<const Json*> objects;
  std::vector<const Json*> values;
  add_branches(parameters, parameters, objects);
  for (const Json* object : objects) {
    const Json& own = member(member(*object, "properties"), name.c_str());
    if (!own.is_null()) add_branches(own, parameters, values);
  }
  if (values.empty()) {
    for (const Json* object : objects)
      add_branches(member(*object, "additionalProperties"), parameters, values);
  }
  std::set<std::string> types;
  for (const Json* schema : values) {
    if (schema->contains("const")) types.insert((*schema)["const"].type_name());
    for (const Json& value : list_in(*schema, "enum")) types.insert(value.type_name());
    for (const Json& type : member(*schema, "type")) {
      if (type.is_string()) types.insert(type == "integer" ? "number" : type.get<std::string>());
    }
  }
  return types;
}

// Only the schema tells the text 12 from the number.
OrderedJson typed(std::string_view text, const std::set<std::string>& types) {
  // A template prints these as Python does, and the model has learnt that.
  const std::string_view word = trim(text);
  OrderedJson value = parse_value(word == "True"    ? "true"
                                  : word == "False" ? "false"
                                  : word == "None"  ? "null"
                                                    : text);
  const bool is_text = types.contains("string") && (value.is_string() || !types.contains(value.type_name()));
  return value.is_discarded() || is_text ? OrderedJson(text) : value;
}

// Takes NAME from a text that starts with <TAG=NAME>.
std::optional<std::string> take_tag(std::string_view& text, std::string_view start) {
  const std::size_t end = text.find('>');
  if (!text.starts_with(start) || end == std::string_view::npos) return std::nullopt;
  std::string name(text.substr(start.size(), end - start.size()));
  text.remove_prefix(end + 1);
  return name;
}

std::optional<Call> read_xml_call(std::string_view text, const Json& tools) {
  constexpr std::string_view kValueStart = "<parameter=";
  constexpr std::string_view kValueEnd = "</parameter>";
  constexpr std::string_view kFunctionEnd = "</function>";
  const std::optional<std::string> name = take_tag(text, "<function=");
  if (!name) return std::nullopt;
  const Json& schema = member(find_tool(tools, *name), "parameters");
  OrderedJson arguments = OrderedJson::object();
  for (text = trim(text); text != kFunctionEnd;) {
    const std::optional<std::string> key = take_tag(text, kValueStart);
    if (!key) return std::nullopt;
    // A value may hold the end tag, as this file does.
    std::size_t end = text.find(kValueEnd);
    std::string_view rest;
    for (; end != std::string_view::npos; end = text.find(kValueEnd, end + 1)) {
      rest = trim(text.substr(end + kValueEnd.size()));
      if (rest.starts_with(kValueStart) || rest == kFunctionEnd) break;
    }
    if (end == std::string_view::npos) return std::nullopt;
    std::string_view value = text.substr(0, end);
    if (value.starts_with('\n')) value.remove_prefix(1);
    if (value.ends_with('\n')) value.remove_suffix(1);
    arguments[*key] = typed(value, types_of(*key, schema));
    text = rest;
  }
  return Call{*name, written(arguments)};
}

}  // namespace

std::optional<Call> read_call(std::string_view text, CallSyntax syntax, const Json& tools) {
  text = trim(text);
  // Models that were taught XML fall back to JSON now and then.
  if (syntax == CallSyntax::xml && !text.starts_with('{')) return read_xml_call(text, tools);
  std::optional<Call> call = read_json_call(text);
  if (call && syntax == CallSyntax::json && find_tool(tools, call->name).is_null()) call.reset();
  return call;
}

}  // namespace thermite::serving
