#include "agents/wire/allowed.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace thermite::agents {
namespace {

using IsKnown = bool (*)(const Json& tool);

// What a model wrote for a tool, or a tool's schema: data to the provider, whatever its keys.
bool is_data(const Json& part, const std::string& key) {
  const std::string type = text_in(part, "type");
  return (type == "tool_use" && key == "input") || (type == "tool_search_call" && key == "arguments") ||
         key == "tools" || key == "definition";
}

void check_part(Json& part) {
  if (text_in(part, "type") == "item_reference")
    throw BadInput("the gateway takes no reference to a stored item");
  if (member(part, "cache_control").is_object()) part["cache_control"].erase("ttl");
  for (const auto& field : part.items()) {
    const std::string& key = field.key();
    Json& value = field.value();
    if (value.is_structured() && !is_data(part, key)) check_part(value);
    if (!value.is_string()) continue;
    const std::string_view start = std::string_view(value.get_ref<const std::string&>()).substr(0, 16);
    const bool is_address = key.ends_with("url") || key.ends_with("uri") || key == "file_id";
    if (!start.starts_with("data:") &&
        (is_address || (key.ends_with("data") && start.find(':') != std::string_view::npos)))
      throw BadInput("the gateway takes images and files only inline, not by `{}`", one_line(key, 40));
  }
}

Json known_among(const Json& tools, IsKnown is_known) {
  Json kept = Json::array();
  for (Json tool : tools.is_array() ? tools : Json::array()) {
    if (!is_known(tool)) continue;
    if (member(tool, "cache_control").is_object()) tool["cache_control"].erase("ttl");
    if (tool.contains("tools")) {
      tool["tools"] = known_among(tool["tools"], is_known);
      if (tool["tools"].empty()) continue;
    }
    kept.push_back(std::move(tool));
  }
  return kept;
}

// False if the part has to go, since it only declares tools, and none of them is known.
bool keep_tools_within(Json& part, IsKnown is_known) {
  if (part.is_array()) {
    for (auto each = part.begin(); each != part.end();)
      each = keep_tools_within(*each, is_known) ? each + 1 : part.erase(each);
  }
  if (!part.is_object()) return true;
  if (text_in(part, "type") == "tool_addition") {
    const Json& tool = member(part, "tool");
    return text_in(tool, "type") == "tool_reference" ||
           (text_in(tool, "type") == "tool_definition" && is_known(member(tool, "definition")));
  }
  for (const auto& field : part.items()) {
    if (field.key() == "tools") field.value() = known_among(field.value(), is_known);
    if (!is_data(part, field.key())) keep_tools_within(field.value(), is_known);
  }
  return text_in(part, "type") != "additional_tools" || !list_in(part, "tools").empty();
}

}  // namespace

void keep_inline(Json& request) {
  if (member(request, "cache_control").is_object()) request["cache_control"].erase("ttl");
  for (const char* key : {"messages", "input", "system", "instructions"}) {
    if (member(request, key).is_structured()) check_part(request[key]);
  }
}

void keep_fields(Json& request, const std::set<std::string>& known) {
  for (auto field = request.begin(); field != request.end();)
    field = known.contains(field.key()) ? std::next(field) : request.erase(field);
}

void keep_tools(Json& request, IsKnown is_known) {
  bool has_tools = !(request["tools"] = known_among(member(request, "tools"), is_known)).empty();
  if (!has_tools) request.erase("tools");
  for (const char* key : {"messages", "input", "system", "instructions", "tool_choice"}) {
    if (request.contains(key)) keep_tools_within(request[key], is_known);
  }
  for (const Json& item : list_in(request, "input")) has_tools = has_tools || !list_in(item, "tools").empty();
  static const std::set<std::string> choices{"auto",     "any",    "none",         "tool",
                                             "function", "custom", "allowed_tools"};
  if (const Json& choice = member(request, "tool_choice");
      !has_tools || (choice.is_object() && !choices.contains(text_in(choice, "type"))))
    request.erase("tool_choice");
  if (!has_tools) request.erase("parallel_tool_calls");
}

}  // namespace thermite::agents
