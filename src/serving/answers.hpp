#pragma once

// A reply as OpenAI's chat completions have it. Reasoning is in `reasoning_content`, as with llama.cpp and
// vLLM.

#include "http/blocking_server.hpp"
#include "serving/completion.hpp"
#include "serving/request.hpp"

namespace thermite::serving {

// Throws Cancelled once the client has left.
void send_answer(Completion& completion, const ReplyOptions& options, const std::string& model,
                 http::Responder& responder);

}  // namespace thermite::serving
