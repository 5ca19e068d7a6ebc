#include "campaign/lending.hpp"

#include <algorithm>
#include <cmath>

namespace thermite::campaign {
namespace {

bool overlap(const rig::Members& some, const rig::Members& others) {
  return std::ranges::find_first_of(some, others) != some.end();
}

}  // namespace

// A job that runs there is the judge's turn. With trouble, no job would come to end the reservation.
bool Lending::is_judges_turn(std::size_t device) const {
  return use(device).reserved_for != 0 && use(device).campaign == 0 && use(device).state.trouble.empty();
}

bool Lending::is_another_waiting(const Borrower& borrower, double since_before) const {
  return std::ranges::any_of(borrowers_, [&](const auto& entry) {
    const Borrower& other = entry.second;
    return &other != &borrower && other.turn == Turn::none && other.wish.is_waiting &&
           other.since < since_before && overlap(other.wish.members, borrower.wish.members);
  });
}

bool Lending::may_claim(const Borrower& borrower) const {
  return !is_another_waiting(borrower, borrower.since) &&
         std::ranges::all_of(borrower.wish.members, [&](std::size_t device) {
           return use(device).model.empty() && !is_judges_turn(device);
         });
}

void Lending::mark(const Borrower& borrower, const std::string& model) {
  for (const std::size_t device : borrower.wish.members) use(device).model = model;
}

Lending::Turn Lending::update(const std::string& model, const Wish& wish, double now) {
  Borrower& own = borrowers_[model];
  if (own.turn == Turn::none && !own.wish.is_waiting) own.since = now;
  own.wish = wish;
  if (own.turn == Turn::none && wish.is_waiting && may_claim(own)) {
    mark(own, model);
    own.turn = Turn::next;
  }
  if (own.turn == Turn::next) {
    const bool is_clear =
        std::ranges::all_of(wish.members, [&](std::size_t device) { return use(device).campaign == 0; });
    own.turn = !wish.is_waiting ? Turn::ending : is_clear ? Turn::own : Turn::next;
    if (own.turn == Turn::own) own.since = own.used = now;
  } else if (own.turn == Turn::own) {
    if (wish.is_loading) own.since = now;
    if (wish.is_waiting || wish.is_loading || wish.is_working) own.used = now;
    const bool is_wanted =
        wish.is_awaited ||
        std::ranges::any_of(wish.members, [&](std::size_t device) { return is_judges_turn(device); }) ||
        is_another_waiting(own, INFINITY);
    const bool is_idle = now - own.used >= kLingerSeconds;
    if (is_wanted ? is_idle || now - own.since >= kTurnSeconds : is_idle && !wish.is_on_gpus)
      own.turn = Turn::ending;
  }
  if (own.turn != Turn::ending || wish.is_working || wish.is_on_gpus) return own.turn;

  mark(own, "");
  own.since = now;
  return own.turn = Turn::none;
}

void Lending::leave(const std::string& model) {
  const auto left = borrowers_.extract(model);
  if (left && left.mapped().turn != Turn::none) mark(left.mapped(), "");
}

}  // namespace thermite::campaign
