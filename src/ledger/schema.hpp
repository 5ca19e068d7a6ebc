#pragma once

#include <span>

#include "ledger/database.hpp"

namespace thermite::ledger {

// Migration N (from 1) takes a ledger from format N - 1 to N. A released one is never edited.
std::span<const char* const> migrations();

// Applies what is missing, each in one transaction, after copying an older ledger to FILE.format-N.
void migrate(Database& database, const fs::path& file, std::span<const char* const> steps = migrations());

// Throws BadInput unless the ledger has exactly the format that this build writes.
void require_current_format(const Database& database, const fs::path& file);

}  // namespace thermite::ledger
