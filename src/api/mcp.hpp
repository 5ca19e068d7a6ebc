#pragma once

// The Model Context Protocol over Streamable HTTP: the stateless revision, and those with a handshake.
// Neither keeps a session here, and each answer is plain JSON.

#include "api/call.hpp"

namespace thermite::api {

// Of JSON-RPC errors.
enum McpCode {
  kNotJson = -32700,
  kInvalidRequest = -32600,
  kNoSuchMethod = -32601,
  kInvalidParams = -32602,
  kServerError = -32000,
  kHeaderMismatch = -32020,
  kUnsupportedVersion = -32022
};

http::Response answer_mcp(const http::Request& request, const Context& context);
// For a lane's agent, on the calling thread.
http::Response answer_lane(Service& service, const http::Request& request, const agents::Toolbox& toolbox);

// The headers that a message needs over HTTP, for one that arrived without any.
http::Fields mcp_headers_for(const Json& message);

Json mcp_error(const Json& id, int code, std::string_view message);

}  // namespace thermite::api
