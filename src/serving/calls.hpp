#pragma once

// The ways in which models write a tool call.

#include <optional>
#include <string>

#include "base/enum.hpp"
#include "base/json.hpp"

namespace thermite::serving {

//   json    {"name": "add", "parameters": {"a": 1}}, as the whole reply       Llama 3
//   tagged  <tool_call>{"name": "add", "arguments": {"a": 1}}</tool_call>     Qwen 2.5 and 3, Hermes
//   xml     <tool_call><function=add><parameter=a>1</parameter></function></tool_call>    Qwen 3.5
THERMITE_ENUM(CallSyntax, json, tagged, xml);

inline constexpr std::string_view kCallStart = "<tool_call>";
inline constexpr std::string_view kCallEnd = "</tool_call>";

struct Call {
  std::string name;
  std::string arguments;  // A JSON object.

  bool operator==(const Call&) const = default;
};

// `text` is without the tags around it, and `tools` are the request's. Nothing if it is no whole call. Bare
// JSON must name one of the tools, since it may be an answer too.
std::optional<Call> read_call(std::string_view text, CallSyntax syntax, const Json& tools);

}  // namespace thermite::serving
