#pragma once

#include <string>

#include "sandbox/box.hpp"

namespace thermite::sandbox {

// "exited with status 2: main.c:3: error: ...", with the most telling line of the log.
std::string describe_failure(const Result& result);

}  // namespace thermite::sandbox
