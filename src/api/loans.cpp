#include "api/loans.hpp"

#include <algorithm>

#include "api/call.hpp"

namespace thermite::api {
namespace {

constexpr std::ptrdiff_t kMostLoansOfACaller = 4;
constexpr double kAbandonedSeconds = 300;
constexpr std::size_t kKeptInputs = 8;

}  // namespace

std::optional<Loans::Request> Loans::find(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = loans_.find(key);
  if (found == loans_.end()) return std::nullopt;
  found->second.since_asked = {};
  return found->second;
}

Loans::Request Loans::add(const std::string& key, const Request& request) {
  const std::scoped_lock lock(mutex_);
  const auto is_under_way = [&](const auto& entry) {
    return entry.second.caller == request.caller && !entry.second.is_done();
  };
  if (!loans_.contains(key) && std::ranges::count_if(loans_, is_under_way) >= kMostLoansOfACaller)
    throw Problem(429, "a token may have {} measurements, profiles and inputs under way; wait for one",
                  kMostLoansOfACaller);
  return loans_.try_emplace(key, request).first->second;
}

void Loans::remove(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  loans_.erase(key);
}

void Loans::drop_abandoned() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(loans_, [](const auto& entry) {
    return entry.second.loan->is_withdrawn = entry.second.since_asked.seconds() > kAbandonedSeconds;
  });
}

std::int64_t Loans::keep_input(ledger::Id campaign, std::string bytes) {
  const std::scoped_lock lock(mutex_);
  if (inputs_.size() == kKeptInputs) inputs_.erase(inputs_.begin());
  inputs_[++last_input_] = {campaign, std::move(bytes)};
  return last_input_;
}

std::optional<std::string> Loans::find_input(ledger::Id campaign, std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = inputs_.find(id);
  return found != inputs_.end() && found->second.first == campaign ? std::optional(found->second.second)
                                                                   : std::nullopt;
}

}  // namespace thermite::api
