#include <algorithm>

#include "api/mcp.hpp"
#include "base/text.hpp"

namespace thermite::api {
namespace {

using Respond = std::function<http::Response(Json)>;

constexpr const char* kDescribe = "describe_operations";
constexpr const char* kCall = "call_operation";
// Some agents cut an answer at 20 KB, without saying where.
constexpr std::size_t kMostAnswerBytes = 19'000;
constexpr std::size_t kShortenedTextBytes = 2000;

Json input_schema(const Operation& operation, const Caller& caller) {
  std::vector<Parameter> parameters = operation.parameters;
  for (Parameter& parameter : parameters) {
    if (parameter.name != "campaign" || !caller.campaign) continue;
    parameter.is_required = false;
    parameter.otherwise = *caller.campaign;
  }
  return schema_of(parameters);
}

Json tool(const std::string& name, const std::string& about, Json schema, bool only_reads) {
  return {{"name", name},
          {"description", about + "."},
          {"inputSchema", std::move(schema)},
          {"annotations",
           {{"readOnlyHint", only_reads}, {"destructiveHint", name == kCall}, {"openWorldHint", false}}}};
}

Json as_text(std::string text) { return Json::array({{{"type", "text"}, {"text", std::move(text)}}}); }

// Each agent shows its model only one of the two parts, so both hold all.
Json success(const Json& value) {
  const bool is_page = value.contains("text") && value.contains("next");
  const bool is_agent_answer = value.contains("text") && value.contains("state") && value.contains("url");
  std::string text = is_page || is_agent_answer ? value["text"].get<std::string>() : dump(value);
  if (is_page && !value["next"].is_null())
    text += fmt::format("\n[Cut. For the rest, call again with the cursor {}.]", dump(value["next"]));
  return {{"content", as_text(text.empty() ? "(empty)" : text)}, {"structuredContent", value}};
}

Json failure(std::string_view detail) {
  return {{"content", as_text(std::string(detail))}, {"isError", true}};
}

void shorten_texts(Json& value, std::size_t most_bytes) {
  if (value.is_structured()) {
    for (Json& part : value) shorten_texts(part, most_bytes);
  } else if (value.is_string() && value.get_ref<const std::string&>().size() > most_bytes) {
    value = value.get<std::string>().substr(0, most_bytes) + " [cut to fit]";
  }
}

Json value_of(Result result) {
  return result.written.empty() ? std::move(result.value) : Json::parse(result.written);
}

// Asks for smaller pages while that helps, since their cursors stay right. Only then is text cut.
Json fitted(Call& call, Json value) {
  for (const char* size : {"limit", "bytes"}) {
    while (call.has(size) && dump(value).size() > kMostAnswerBytes &&
           call.integer(size) > (size == std::string_view("limit") ? 1 : 500)) {
      const double share = static_cast<double>(kMostAnswerBytes) / static_cast<double>(dump(value).size());
      const auto shown =
          value.contains("items") && call.has("limit") ? std::ssize(value["items"]) : call.integer(size);
      call.arguments()[size] = std::max<std::int64_t>(
          static_cast<std::int64_t>(0.9 * share * static_cast<double>(shown)), call.has("limit") ? 1 : 500);
      value = value_of(call.run());
    }
  }
  for (std::size_t most = kShortenedTextBytes; most > 100 && dump(value).size() > kMostAnswerBytes; most /= 2)
    shorten_texts(value, most);
  return value;
}

Json describe(const Caller& caller, const Json& arguments) {
  const Json name = arguments.is_object() ? arguments.value("name", Json()) : Json();
  Json items = Json::array();
  for (const Operation& operation : operations()) {
    if (!operation.allows(caller)) continue;
    if (name.is_null() && !operation.is_tool)
      items.push_back({{"name", operation.name}, {"about", operation.summary()}});
    if (name == operation.name)
      return success({{"name", operation.name},
                      {"about", operation.about},
                      {"arguments", input_schema(operation, caller)}});
  }
  return name.is_null() ? success({{"operations", items}})
                        : failure("this token has no such operation; leave the name out to list them");
}

const agents::SessionTool* find_session_tool(const Context& context, std::string_view name) {
  if (context.toolbox == nullptr) return nullptr;
  const auto found = std::ranges::find(context.toolbox->tools, name, &agents::SessionTool::name);
  return found == context.toolbox->tools.end() ? nullptr : &*found;
}

Json use(const agents::SessionTool& own, const Json& arguments) try {
  return {{"content", as_text(printable(own.run(arguments)))}};
} catch (const std::exception& refusal) {
  return failure(refusal.what());
}

http::Response run(const Context& context, const Operation& operation, Json arguments,
                   const Respond& respond) {
  const auto present = [respond](Call& call, Result result) {
    if (!result.stream) return respond(success(fitted(call, value_of(std::move(result)))));
    const std::string url = call.link_to(call.operation().name, call.arguments());
    return respond(
        success({{"url", url}, {"note", "Fetch it with curl. It needs no token for ten minutes."}}));
  };
  const Presenter presenter{present,
                            [respond](int, std::string_view detail) { return respond(failure(detail)); }};
  return http::later(operation.threads, [context, &operation, presenter,
                                         arguments = std::move(arguments)]() mutable {
    return perform(
        context.service,
        [&] { return Call(context, operation, arguments.is_null() ? Json::object() : std::move(arguments)); },
        presenter);
  });
}

}  // namespace

Json list_tools(const Context& context) {
  const Caller& caller = context.caller;
  Json tools = Json::array();
  for (const Operation& operation : operations()) {
    if (has_tool(context, operation.name) && find_session_tool(context, operation.name) == nullptr &&
        operation.allows(caller))
      tools.push_back(tool(operation.name, operation.about, input_schema(operation, caller),
                           (operation.roles & kViewer) != 0));
  }
  if (context.toolbox != nullptr) {
    for (Json& listed : tools) {
      // Small models have little room, and a lane has one campaign and never repeats a request.
      for (const char* needless : {"campaign", "idempotency_key"})
        listed["inputSchema"]["properties"].erase(needless);
    }
    for (const agents::SessionTool& own : context.toolbox->tools)
      tools.push_back(tool(own.name, own.about, own.schema, false));
    return tools;
  }
  const Parameter name{"name", Parameter::Type::text, "The operation's name"};
  tools.push_back(tool(kDescribe,
                       "List the other operations that this token may use, such as samples, comparisons and "
                       "exports. With a name, show that one's arguments",
                       schema_of({name}), true));
  Json schema = schema_of({name.required()});
  schema["properties"]["arguments"] = {{"type", "object"},
                                       {"description", "As describe_operations shows them"}};
  tools.push_back(tool(kCall, "Use one of the operations that describe_operations lists", schema, false));
  return tools;
}

bool has_tool(const Context& context, std::string_view name) {
  if (context.toolbox != nullptr)
    return find_session_tool(context, name) != nullptr ||
           std::ranges::count(context.toolbox->operations, name) > 0;
  const Operation* operation = find_operation(name);
  return name == kDescribe || name == kCall || (operation != nullptr && operation->is_tool);
}

http::Response call_tool(const Context& context, const std::string& name, Json arguments,
                         const Respond& respond) {
  if (const agents::SessionTool* own = find_session_tool(context, name)) return respond(use(*own, arguments));
  if (name == kDescribe) return respond(describe(context.caller, arguments));
  if (name != kCall) return run(context, *find_operation(name), std::move(arguments), respond);
  const bool is_named = arguments.is_object() && arguments["name"].is_string();
  const Operation* operation = is_named ? find_operation(arguments["name"].get<std::string>()) : nullptr;
  if (operation == nullptr)
    return respond(failure("give the name of one of the operations that describe_operations lists"));
  return run(context, *operation, std::move(arguments["arguments"]), respond);
}

}  // namespace thermite::api
