#include "http/openai.hpp"

#include "base/json.hpp"

namespace thermite::http {

Response openai_error(int status, std::string_view message, std::string_view code) {
  const Json error{{"message", message},
                   {"type", status >= 500 ? "server_error" : "invalid_request_error"},
                   {"param", nullptr},
                   {"code", code.empty() ? Json() : Json(code)}};
  Response response = problem(status, "");
  response.headers.front().second = "application/json";
  response.body = dump({{"error", error}});
  return response;
}

}  // namespace thermite::http
