#include "serving/calls.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "base/text.hpp"
#include "http/url.hpp"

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

// A `$ref` is a JSON Pointer in the fragment of a URL. It is read as `resolve` in templates/schemas.py reads
// it to force a reply, so a % or ~ that starts no escape stands for itself.
const Json& referred(const Json& schema, const Json& root) {
  static const Json missing;
  const std::string reference = http::decode_escapes(text_in(schema, "$ref"));
  const std::vector<std::string_view> steps = split(reference, '/');
  if (steps.empty() || steps.front() != "#") return missing;
  const Json* target = &root;
  for (const std::string_view step : std::span(steps).subspan(1)) {
    const std::int64_t index = parse_integer(step).value_or(-1);
    target = target->is_array() && index >= 0 && index < std::ssize(*target)
                 ? &(*target)[static_cast<std::size_t>(index)]
                 : &member(*target, replace_all(replace_all(step, "~1", "/"), "~0", "~").c_str());
  }
  return *target;
}

// The schemas, and those that they refer to or choose among. Each comes once, since it may refer to itself.
std::vector<const Json*> with_branches(const std::vector<const Json*>& schemas, const Json& root) {
  std::vector<const Json*> branches;
  std::set<const Json*> seen;
  const auto add = [&](const Json& schema) {
    if (schema.is_object() && seen.insert(&schema).second) branches.push_back(&schema);
  };
  for (const Json* schema : schemas) add(*schema);
  for (std::size_t next = 0; next < branches.size();) {
    const Json& schema = *branches[next++];
    for (const char* key : {"anyOf", "oneOf", "allOf"}) std::ranges::for_each(list_in(schema, key), add);
    add(referred(schema, root));
  }
  return branches;
}

// The JSON types that a tool allows for one parameter. An integer counts as a number.
std::set<std::string> types_of(const std::string& name, const Json& parameters) {
  std::vector<const Json*> named;
  std::vector<const Json*> others;
  for (const Json* object : with_branches({&parameters}, parameters)) {
    const Json& own = member(member(*object, "properties"), name.c_str());
    if (!own.is_null()) named.push_back(&own);
    others.push_back(&member(*object, "additionalProperties"));
  }
  std::set<std::string> types;
  for (const Json* schema : with_branches(named.empty() ? others : named, parameters)) {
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
