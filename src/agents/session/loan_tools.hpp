#pragma once

// The tools by which an agent tries things on the judge's device, for its own information.

#include "agents/session/context.hpp"

namespace thermite::agents {

// Within a session's folder, and what its agent sees as /thermite/inputs.
inline constexpr const char* kInputsFolder = "inputs";

std::string profile(const SessionContext& context, const Json& given);
std::string sample_input(const SessionContext& context, const Json& given);
std::string measure(const SessionContext& context, const Json& given);
std::string run_on_device(const SessionContext& context, const Json& given);
std::string try_kit(const SessionContext& context, const Json& given);

}  // namespace thermite::agents
