#pragma once

#include "base/files.hpp"

namespace thermite::campaign {

// A backup is itself a data folder, without the cache and the owner's token. Both refuse a target that is not
// empty, and leave it so if they fail. Making one is safe while a daemon works in `folder`.
void back_up(const fs::path& folder, const fs::path& target);
// Verifies the copy before it takes its place.
void restore(const fs::path& backup, const fs::path& target);

inline constexpr const char* kSettingsFile = "thermite.toml";

}  // namespace thermite::campaign
