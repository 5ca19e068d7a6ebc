#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <string>

namespace thermite::api {

// Waiting requests. Their clients take turns, so that one with many cannot keep the others out.
class TurnQueue {
 public:
  using Ticket = std::list<std::string>::const_iterator;

  Ticket add(const std::string& client) { return waiting_.insert(waiting_.end(), client); }
  void remove(Ticket ticket) { waiting_.erase(ticket); }
  void note_served(const std::string& client) { last_turns_[client] = ++turns_; }

  bool is_next(Ticket ticket) const {
    const auto last_turn = [&](const std::string& client) {
      return last_turns_.contains(client) ? last_turns_.at(client) : 0;
    };
    return ticket == std::ranges::min_element(waiting_, {}, last_turn);
  }
  std::size_t count(const std::string& client) const { return std::ranges::count(waiting_, client); }
  std::size_t size() const { return waiting_.size(); }
  bool empty() const { return waiting_.empty(); }

 private:
  std::list<std::string> waiting_;  // The client of each, the oldest first.
  std::map<std::string, std::uint64_t> last_turns_;
  std::uint64_t turns_ = 0;
};

}  // namespace thermite::api
