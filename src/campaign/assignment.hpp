#pragma once

// A job on its way to a rig, and the news of what came of it.

#include <atomic>
#include <future>
#include <memory>

#include "campaign/data_folder.hpp"
#include "campaign/device_table.hpp"

namespace thermite::campaign {

class AttemptRules;

// A job for an agent's own information. Nothing of it goes on record but what it cost.
struct Loan {
  judge::Job job;
  std::promise<Judgement> answer;
  std::atomic<bool> has_device = false;
  std::atomic<bool> is_withdrawn = false;
  int tries = 0;
};

struct Assignment {
  Case subject;
  Placement placement;
  judge::Job job;
  bool gives_way = false;  // To other work that has no other device.
  std::shared_ptr<Loan> loan;
  const AttemptRules* rules = nullptr;  // If it is an attempt's.
  std::optional<Id> weighing;           // If it is a step of one.
};

struct Notice {
  enum class Kind {
    calibrated,
    blocked,  // The champion fails, or the campaign's files are damaged. The queue waits for another try.
    decided,
    held,       // It won, and waits for an auditor or a person.
    retrying,   // The rig or the kit failed.
    rejudging,  // It won, but against a champion that has moved on.
    benched,    // One device failed, and rests while the others go on.
  };
  Kind kind;
  const Case& subject;
  const Judgement& judgement;
};

}  // namespace thermite::campaign
