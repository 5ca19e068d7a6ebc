#include "campaign/limits.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "campaign/inspection.hpp"
#include "judge/conclusion.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::campaign {
namespace {

// By the figure that was published for the champion: its confirmation's or, without a win, its calibration's.
std::string reached_target(DataFolder& data, const ledger::Campaign& campaign, double target) {
  const ledger::Ledger& ledger = data.ledger();
  if (!campaign.champion_attempt) {
    // The last check may be of wins that were rolled back since.
    const std::optional<Ruling> check = ledger.rulings.last_on_champion(campaign.id);
    const repo::Repository& git = data.repository(campaign.id);
    if (!check || check->tree != git.tree_id(campaign.champion)) return {};
  }
  const std::optional<judge::Judgement> measured =
      campaign.champion_attempt ? judge::parse_judgement(ledger.rulings.evidence_summary(
                                      *ledger.attempt(*campaign.champion_attempt).ruling))
                                : champion_check(ledger, campaign);
  if (!measured) return {};
  const std::vector<kit::Metric> metrics = data.kit(campaign.id).manifest().shown_metrics();
  if (metrics.empty()) return {};
  const kit::Metric& goal = *std::ranges::find(metrics, kit::Metric::Role::goal, &kit::Metric::role);
  const auto result = std::ranges::find(measured->metrics, goal.name, &judge::MetricResult::name);
  if (result == measured->metrics.end()) return {};
  const double value = result->estimate.candidate;
  if (goal.lower_is_better ? value > target : value < target) return {};
  return fmt::format("it reached its target of {} for {}", judge::format_value(target, result->unit),
                     goal.name);
}

}  // namespace

std::string reached_limit(DataFolder& data, const ledger::Campaign& campaign) {
  const ledger::Limits& limits = campaign.limits;
  const auto reached = [](const std::string& what) { return "it reached its limit of " + what; };
  const auto duration = [](std::int64_t seconds) { return format_seconds(static_cast<double>(seconds)); };
  if (limits.attempts > 0 && campaign.judged >= limits.attempts)
    return reached(count_of(limits.attempts, "attempt"));
  if (limits.judging_seconds > 0 && campaign.judging_ms >= 1000 * limits.judging_seconds)
    return reached(duration(limits.judging_seconds) + " of judging");
  if (limits.plateau > 0 && campaign.fruitless >= limits.plateau)
    return reached(count_of(limits.plateau, "attempt") + " in a row without a win");
  if (limits.wins > 0 && data.ledger().champions.count_wins(campaign.id) >= limits.wins)
    return reached(count_of(limits.wins, "win"));
  if (limits.dollars > 0 && campaign.dollars >= limits.dollars)
    return reached(fmt::format("${}", limits.dollars));
  if (limits.tokens > 0 && campaign.tokens >= limits.tokens) return reached(count_of(limits.tokens, "token"));
  if (limits.working_seconds > 0 && campaign.working_ms >= 1000 * limits.working_seconds)
    return reached(duration(limits.working_seconds) + " of working time");
  return limits.target ? reached_target(data, campaign, *limits.target) : "";
}

bool pause_at_limit(DataFolder& data, const ledger::Campaign& campaign) {
  const std::string reason = reached_limit(data, campaign);
  if (!reason.empty()) pause_for_limit(data, campaign, reason);
  return !reason.empty();
}

void pause_for_limit(DataFolder& data, ledger::Campaign campaign, const std::string& reason) {
  campaign.state = ledger::CampaignState::paused;
  campaign.state_reason = reason;
  data.ledger().campaigns.change(campaign, "thermite", ledger::kCampaignLimitReached);
}

bool has_time_left(const ledger::Campaign& campaign, double seconds) {
  const auto has_room = [&](std::int64_t limit, std::int64_t spent_ms) {
    return limit == 0 || static_cast<double>(1000 * limit - spent_ms) >= 1000 * seconds;
  };
  return has_room(campaign.limits.judging_seconds, campaign.judging_ms) &&
         has_room(campaign.limits.working_seconds, campaign.working_ms);
}

bool may_finish_figures(const Ledger& ledger, const ledger::Campaign& campaign) {
  return campaign.state == CampaignState::running ||
         (!limits_time(campaign) && ledger.campaigns.is_paused_at_limit(campaign));
}

void restate_limit(DataFolder& data, Id campaign) {
  ledger::Campaign paused = data.ledger().campaign(campaign);
  if (!data.ledger().campaigns.is_paused_at_limit(paused) || pause_at_limit(data, paused)) return;
  paused.state_reason = "a rollback has put it below the limit that paused it, so it can be resumed";
  data.ledger().campaigns.change(paused, "thermite");
}

}  // namespace thermite::campaign
