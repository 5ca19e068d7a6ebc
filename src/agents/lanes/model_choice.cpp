#include "agents/lanes/model_choice.hpp"

#include <algorithm>
#include <random>

#include "agents/lanes/duties.hpp"
#include "agents/lanes/lines.hpp"
#include "campaign/credit.hpp"

namespace thermite::agents {
namespace {

// Older sessions are forgotten, since what pays changes as the easy gains run out.
constexpr std::int64_t kRememberedSessions = 400;
constexpr std::int64_t kShortestPlateau = 25;
constexpr double kLongestWait = 100;  // Sessions, after which it is a plateau however rare wins were.
// A free model still takes a lane and the judge, which count as this share of the dearest model's session.
constexpr double kCostOfTime = 0.01;
constexpr double kLeastShareOfMoney = 0.03;
// So that one lucky early win does not decide.
constexpr double kMostWeightOfAWin = 3;

struct Record {
  std::string model;
  double sessions = 0;
  double cost = 0;
  double wins = 0;  // Each weighed by its gain.
};

std::vector<Record> records_of(const Ledger& ledger, Id campaign, const std::vector<std::string>& models,
                               Id after) {
  std::map<std::string, ledger::Effort> efforts = ledger.lines.effort_by_model(campaign, after);
  double dearest = 0;
  for (const std::string& model : models)
    dearest = std::max(dearest,
                       efforts[model].dollars / std::max(1.0, static_cast<double>(efforts[model].sessions)));
  std::vector<Record> records;
  for (const std::string& model : models) {
    const auto sessions = static_cast<double>(efforts[model].sessions);
    records.push_back(
        {model, sessions, efforts[model].dollars + sessions * (dearest > 0 ? kCostOfTime * dearest : 1)});
  }
  return records;
}

// Returns how many there were.
double add_wins(const Ledger& ledger, Id campaign, Id after, std::vector<Record>& records) {
  const Id first_attempt =
      after == 0 ? 0 : ledger.lines.first_attempt_after(campaign, after).value_or(ledger::kNewest);
  std::vector<campaign::Credit> credits = campaign::read_credits(ledger, campaign, false, first_attempt);
  std::erase_if(credits, [&](const campaign::Credit& credit) { return credit.session.id <= after; });
  double wins = 0;
  double gain = 0;
  for (const campaign::Credit& credit : credits) {
    wins += credit.wins;
    gain += credit.gain;
  }
  for (const campaign::Credit& credit : credits) {
    const auto record = std::ranges::find(records, credit.session.model, &Record::model);
    if (record != records.end() && gain > 0)
      record->wins += std::min(credit.gain * wins / gain, kMostWeightOfAWin * credit.wins);
  }
  return wins;
}

// Each model's rate of wins for a dollar is drawn from what its record makes plausible (Thompson sampling).
// Before any record, all are taken to win as often in a session as the campaign does.
const Record& most_promising(const std::vector<Record>& records, double sessions_for_a_win, Id seed) {
  // The plain method explores as if there were all the money in the world.
  constexpr double kTrust = 1.5;
  std::mt19937_64 random(seed);
  const Record* best = &records.front();
  for (double best_rate = -1; const Record& record : records) {
    const double rate = std::gamma_distribution(kTrust * (record.wins + 1))(random) /
                        (record.cost * (1 + sessions_for_a_win / record.sessions));
    if (rate <= best_rate) continue;
    best_rate = rate;
    best = &record;
  }
  return *best;
}

// A model that cannot use the tools costs next to nothing, and would take most sessions for that. It gets one
// again once those that it failed are old.
std::vector<std::string> without_failing(const Ledger& ledger, Id campaign,
                                         const std::vector<std::string>& models) {
  constexpr std::int64_t kLatestSessions = 40;
  constexpr int kMostMisses = 3;
  std::map<std::string, int> misses;
  std::set<std::string> able;
  for (const Session& session : ledger.agents.sessions(campaign, {}, {}, kLatestSessions)) {
    if (session.role != LaneRole::worker || !session.outcome || able.contains(session.model)) continue;
    if (ended_well(session)) able.insert(session.model);
    misses[session.model] += is_miss(session) ? 1 : 0;
  }
  std::vector<std::string> left = models;
  std::erase_if(left, [&](const std::string& model) { return misses[model] >= kMostMisses; });
  return left.empty() ? models : left;
}

}  // namespace

std::string choose_among(const Ledger& ledger, const Campaign& campaign,
                         const std::vector<std::string>& given) {
  if (given.size() == 1) return given.front();
  const std::vector<std::string> models = without_failing(ledger, campaign.id, given);
  if (models.size() == 1) return models.front();
  const Id after = ledger.lines.session_before_latest(campaign.id, kRememberedSessions);
  std::vector<Record> records = records_of(ledger, campaign.id, models, after);
  double sessions = 0;
  double cost = 0;
  for (const Record& record : records) {
    sessions += record.sessions;
    cost += record.cost;
  }
  if (const Record& least = *std::ranges::min_element(records, {}, &Record::cost);
      least.cost <= kLeastShareOfMoney * cost)
    return least.model;

  const double sessions_for_a_win = sessions / (1 + add_wins(ledger, campaign.id, after, records));
  const Id last = ledger.lines.session_before_latest(campaign.id, 0);
  const std::int64_t idle = sessions_without_a_win(ledger, campaign.id);
  // Where wins have always been rare, a long wait for one says little.
  const double usual_wait =
      (sessions - static_cast<double>(std::min(idle, kRememberedSessions))) * sessions_for_a_win / sessions;
  if (idle < kShortestPlateau || static_cast<double>(idle) < std::min(4 * usual_wait, kLongestWait))
    return most_promising(records, sessions_for_a_win, last).model;
  std::vector<std::string> others = models;
  std::erase(others, ledger.get<Session>(last).model);
  records = records_of(ledger, campaign.id, others,
                       ledger.lines.session_before_latest(campaign.id, std::min(idle, kRememberedSessions)));
  return std::ranges::min_element(records, {}, &Record::cost)->model;
}

}  // namespace thermite::agents
