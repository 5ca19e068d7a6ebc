#pragma once

// Lends the devices of one rig to served models, in turns with the judge and with each other. The judge asks
// for a device by reserving it. This starts no thread and reads no clock, so a test can play the models.

#include "campaign/device_table.hpp"

namespace thermite::campaign {

class Lending {
 public:
  // A model takes no new request after so long if another waits for its devices.
  static constexpr double kTurnSeconds = 20;
  // An agent asks again as soon as a quick tool has answered, and should not then wait for a whole job.
  static constexpr double kLingerSeconds = 1;

  enum class Turn {
    none,
    next,    // No job starts on its devices, and one still runs there.
    own,     // It may load, and take requests.
    ending,  // It finishes its requests, and then leaves any GPU.
  };
  struct Wish {
    rig::Members members;  // The same until it has left.
    bool is_waiting = false;
    bool is_loading = false;
    bool is_working = false;
    bool is_on_gpus = false;  // Its weights are, so nothing can be measured there even while it rests.
    bool is_awaited = false;  // A job that the scheduler does not know waits for its devices' locks.
  };

  Lending(DeviceTable& table, std::string rig) : table_(table), rig_(std::move(rig)) {}

  Turn update(const std::string& model, const Wish& wish, double now);
  // It has stopped.
  void leave(const std::string& model);

 private:
  struct Borrower {
    Wish wish;
    Turn turn = Turn::none;
    double since = 0;  // When it began to wait, or when its turn began.
    double used = 0;
  };

  DeviceTable::Use& use(std::size_t device) const { return table_.at(rig_).uses.at(device); }
  bool may_claim(const Borrower& borrower) const;
  bool is_judges_turn(std::size_t device) const;
  bool is_another_waiting(const Borrower& borrower, double since_before) const;
  void mark(const Borrower& borrower, const std::string& model);

  DeviceTable& table_;
  std::string rig_;
  std::map<std::string, Borrower> borrowers_;
};

}  // namespace thermite::campaign
