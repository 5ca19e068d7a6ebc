#pragma once

#include "api/operation.hpp"

namespace thermite::api {

// OpenAPI 3.1, from the table of operations.
Json openapi_document();

}  // namespace thermite::api
