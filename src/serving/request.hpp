#pragma once

// What a request for a chat completion says of its reply. The templates read its messages and tools.

#include "base/json.hpp"
#include "serving/picker.hpp"

namespace thermite::serving {

struct ReplyOptions {
  PickingRules rules;
  std::size_t most_tokens = SIZE_MAX;
  std::vector<std::string> stops;
  Json tools;  // Those that the reply may call.
  bool streams = false;
  bool streams_usage = false;
};

// The file's advice fills in what is not given. Throws BadInput, also for what would be ignored with a wrong
// answer as the result.
ReplyOptions read_options(const Json& request, const kernels::ChatInfo& chat, std::size_t vocabulary);

}  // namespace thermite::serving
