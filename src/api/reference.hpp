#pragma once

#include <string>

namespace thermite::api {

// docs/reference.md: every operation, in Markdown.
std::string reference_page();

}  // namespace thermite::api
