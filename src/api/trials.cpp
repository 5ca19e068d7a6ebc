#include "api/trials.hpp"

#include <algorithm>

#include "api/call.hpp"

namespace thermite::api {
namespace {

constexpr std::ptrdiff_t kMostTrialsOfACaller = 4;
constexpr double kAbandonedSeconds = 300;
constexpr std::size_t kKeptInputs = 8;

}  // namespace

std::optional<Trials::Trial> Trials::find(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = trials_.find(key);
  if (found == trials_.end()) return std::nullopt;
  found->second.since_asked = {};
  return found->second;
}

Trials::Trial Trials::add(const std::string& key, const Trial& trial) {
  const std::scoped_lock lock(mutex_);
  const auto is_under_way = [&](const auto& entry) {
    return entry.second.caller == trial.caller && !entry.second.is_done();
  };
  if (!trials_.contains(key) && std::ranges::count_if(trials_, is_under_way) >= kMostTrialsOfACaller)
    throw Problem(429, "a token may have {} measurements, profiles and inputs under way; wait for one",
                  kMostTrialsOfACaller);
  return trials_.try_emplace(key, trial).first->second;
}

void Trials::remove(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  trials_.erase(key);
}

void Trials::drop_abandoned() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(trials_, [](const auto& entry) {
    return entry.second.loan->is_withdrawn = entry.second.since_asked.seconds() > kAbandonedSeconds;
  });
}

std::int64_t Trials::keep_input(ledger::Id campaign, std::string bytes) {
  const std::scoped_lock lock(mutex_);
  if (inputs_.size() == kKeptInputs) inputs_.erase(inputs_.begin());
  inputs_[++last_input_] = {campaign, std::move(bytes)};
  return last_input_;
}

std::optional<std::string> Trials::find_input(ledger::Id campaign, std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = inputs_.find(id);
  return found != inputs_.end() && found->second.first == campaign ? std::optional(found->second.second)
                                                                   : std::nullopt;
}

}  // namespace thermite::api
