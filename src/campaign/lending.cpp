#include "campaign/lending.hpp"

#include <algorithm>
#include <cmath>

namespace thermite::campaign {
namespace {

bool overlap(const rig::Members& some, const rig::Members& others) {
  return std::ranges::find_first_of(some, others) != some.end();
}

}  // namespace

// A job that other devices could judge is no reason to give these up.
bool Lending::is_judge_waiting(const rig::Members& members, const std::vector<Demand>& demand) const {
  const auto is_here = [&](const Placement& placement) {
    return placement.rig == rig_ && overlap(placement.members, members);
  };
  const auto is_elsewhere = [&](const Placement& placement) { return !table_.is_lent(placement); };
  return std::ranges::any_of(demand, [&](const Demand& each) {
    return table_.any_placement(each.needs, is_here) && !table_.any_placement(each.needs, is_elsewhere);
  });
}

bool Lending::is_another_waiting(const Borrower& borrower, double since_before) const {
  return std::ranges::any_of(borrowers_, [&](const auto& entry) {
    const Borrower& other = entry.second;
    return &other != &borrower && other.turn == Turn::none && other.wish.is_waiting &&
           other.since < since_before && overlap(other.wish.members, borrower.wish.members);
  });
}

bool Lending::may_claim(const Borrower& borrower, double now) const {
  return !is_another_waiting(borrower, borrower.since) &&
         std::ranges::all_of(borrower.wish.members, [&](std::size_t device) {
           const bool is_the_judges = use(device).is_handed_over && now < judges_until_.at(device);
           return use(device).model.empty() && use(device).reserved_for == 0 && !is_the_judges;
         });
}

void Lending::mark(const Borrower& borrower, const std::string& model) {
  for (const std::size_t device : borrower.wish.members) use(device).model = model;
}

Lending::Turn Lending::update(const std::string& model, const Wish& wish, const std::vector<Demand>& demand,
                              double now) {
  Borrower& own = borrowers_[model];
  if (own.turn == Turn::none && !own.wish.is_waiting) own.since = now;
  own.wish = wish;
  if (own.turn == Turn::none && wish.is_waiting && may_claim(own, now)) {
    mark(own, model);
    own.turn = Turn::next;
  }
  if (own.turn == Turn::none) return own.turn;

  const bool is_judges_turn = is_judge_waiting(wish.members, demand);
  if (own.turn == Turn::next) {
    const bool is_clear =
        std::ranges::all_of(wish.members, [&](std::size_t device) { return use(device).campaign == 0; });
    own.turn = !wish.is_waiting ? Turn::ending : is_clear ? Turn::own : Turn::next;
    if (own.turn == Turn::own) own.since = own.used = now;
  } else if (own.turn == Turn::own) {
    if (wish.is_loading) own.since = now;
    if (wish.is_waiting || wish.is_loading || wish.is_working) own.used = now;
    const bool is_wanted = is_judges_turn || is_another_waiting(own, INFINITY);
    const bool is_idle = now - own.used >= kLingerSeconds;
    if (is_wanted ? is_idle || now - own.since >= kTurnSeconds : is_idle && !wish.is_on_gpus)
      own.turn = Turn::ending;
  }
  if (own.turn != Turn::ending || wish.is_working || wish.is_on_gpus) return own.turn;

  mark(own, "");
  for (const std::size_t device : wish.members) {
    use(device).is_handed_over = is_judges_turn;
    judges_until_[device] = now + kHandOverSeconds;
  }
  own.since = now;
  return own.turn = Turn::none;
}

void Lending::leave(const std::string& model) {
  const auto left = borrowers_.extract(model);
  if (left && left.mapped().turn != Turn::none) mark(left.mapped(), "");
}

}  // namespace thermite::campaign
