#pragma once

#include "api/call.hpp"

namespace thermite::api {

// The campaign's snapshot of the call's `source`, which is taken now if there is none or the call says
// `refresh`. Throws BadInput if the source cannot be read.
ledger::Snapshot snapshot_for(Call& call);

}  // namespace thermite::api
