#pragma once

// What the daemon and the process of a served model both need of OpenAI's API.

#include "http/message.hpp"

namespace thermite::http {

inline constexpr std::string_view kCompletionsPath = "/v1/chat/completions";
inline constexpr std::string_view kTokenizePath = "/v1/tokenize";
// The daemon says in this whose request it is.
inline constexpr const char* kClientHeader = "Thermite-Client";

Response openai_error(int status, std::string_view message, std::string_view code = {});

}  // namespace thermite::http
