#pragma once

// Wins that wait for an auditor or a person. Whether one waits is read from the ledger alone, so it goes on
// waiting through restarts and outages. Nothing here can promote what the judge did not.

#include <functional>
#include <optional>
#include <string>

#include "campaign/data_folder.hpp"

namespace thermite::campaign {

// For a win against the present champion. True if it is now held. An approval or an auditor's clearance
// covers only the change that was held then.
bool hold_if_needed(DataFolder& data, const Case& subject, Judgement& win);

// Gives a verdict that is not the judge's. If the attempt had won, it keeps those measurements.
void end_unjudged(DataFolder& data, Id attempt, Verdict verdict, std::string reason);

// As DataFolder::settle. Held wins that enter the champion with this one end with it, having nothing left to
// decide.
void settle_with_ancestors(DataFolder& data, const Case& subject, const Judgement& judgement,
                           bool was_held = false);
std::string describe_carrier(Id carrier);

// A win whose review is behind it.
Judgement as_approved(Judgement win);

// Promotes a held win. If the champion or the kit has changed, it is queued again, or ends as a conflict.
// `allow` records why it need not be held again.
void release(DataFolder& data, Id attempt, const std::function<void()>& allow);

// After an objection, or if the win needs a review, only a person can release it. Throws Conflict unless the
// audit is waiting, and for this session if one is given.
void conclude_audit(DataFolder& data, Id attempt, bool objects, const std::string& reason,
                    const std::string& by, std::optional<Id> session = {});

}  // namespace thermite::campaign
