#pragma once

#include <stop_token>

#include "api/settings.hpp"

namespace thermite::api {

// Serves and judges until stopped. Throws BadInput if it cannot start with these settings.
void serve(const Settings& settings, const std::stop_token& stop);

}  // namespace thermite::api
