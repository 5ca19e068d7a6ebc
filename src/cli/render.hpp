#pragma once

// A daemon's answers, for people.

#include "api/operation.hpp"

namespace thermite::cli {

// Of a transcript.
void render_entry(const api::Json& entry);
// `shape` is one of api/shapes.hpp.
void render(const std::string& shape, const api::Json& answer);

// Coloured as the verdict or the state that it is, and padded to `width`.
std::string outcome_label(const std::string& outcome, std::size_t width = 0);

}  // namespace thermite::cli
