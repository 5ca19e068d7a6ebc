#pragma once

// Operations as MCP tools. A few are listed, and two more tools reach the rest, so the list stays short.

#include "api/call.hpp"

namespace thermite::api {

// Those that this caller may use.
Json list_tools(const Context& context);
bool has_tool(const Context& context, std::string_view name);

// `respond` gets the tool's result, which says if it failed.
http::Response call_tool(const Context& context, const std::string& name, Json arguments,
                         const std::function<http::Response(Json)>& respond);

}  // namespace thermite::api
