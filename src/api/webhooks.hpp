#pragma once

#include "api/service.hpp"

namespace thermite::api {

// Posts promotions and trouble to a webhook, in order and at least once, until stopped. The ledger remembers
// how far it has come, so a restart or an outage loses none.
void deliver_events(Service& service, const Webhook& webhook, const std::stop_token& stop);

}  // namespace thermite::api
