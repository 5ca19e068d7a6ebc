#include "agents/lanes/sessions.hpp"

#include "base/text.hpp"
#include "campaign/limits.hpp"

namespace thermite::agents {

std::string campaign_hindrance(DataFolder& data, const Campaign& campaign, LaneRole role) {
  // A kit is drafted before its campaign starts.
  const bool is_open = campaign.state == CampaignState::running ||
                       (campaign.state == CampaignState::paused && role == LaneRole::drafter);
  if (!is_open)
    return fmt::format("the campaign is {}{}{}", campaign.state, campaign.state_reason.empty() ? "" : ": ",
                       campaign.state_reason);
  const std::string limit = campaign::reached_limit(data, campaign);
  if (limit.empty()) return {};
  campaign::pause_at_limit(data, campaign);
  return "the campaign is paused: " + limit;
}

void end_session(DataFolder& data, Id session_id, SessionOutcome outcome, const std::string& detail) {
  auto session = data.ledger().get<Session>(session_id);
  if (session.outcome) return;
  session.outcome = outcome;
  session.detail = one_line(detail, 1000);
  data.ledger().save(session);
}

Session require_running(DataFolder& data, Id session_id) {
  auto session = data.ledger().get<Session>(session_id);
  if (session.outcome) throw Conflict("this session is over ({}); stop now", session.outcome);
  return session;
}

Id submit_work(DataFolder& data, Id session_id, const Work& work) {
  Ledger& ledger = data.ledger();
  Session session = require_running(data, session_id);
  const Attempt attempt{.campaign = session.campaign,
                        .parent = session.parent,
                        .kind = work.is_clean_up ? AttemptKind::clean_up : AttemptKind::change,
                        .title = one_line(work.title, 200),
                        .hypothesis = printable(trim(work.hypothesis).substr(0, 16 * kKiB)),
                        .author = lane_name(session.lane),
                        .commit = work.commit};
  ledger.atomically([&] {
    session.attempt = data.submit({attempt});
    session.outcome = SessionOutcome::submitted;
    session.is_unfinished = work.is_unfinished;
    session.detail = one_line(work.title, 200);
    ledger.save(session);
  });
  return *session.attempt;
}

void save_note(DataFolder& data, Id session_id, const std::string& text) {
  constexpr std::int64_t kKeptNotes = 20;
  const Session session = require_running(data, session_id);
  data.ledger().atomically([&] {
    data.ledger().save(ledger::Note{0, session.campaign, session.lane, one_line(text, 2000)});
    data.ledger().agents.forget_notes(session.lane, kKeptNotes);
  });
}

}  // namespace thermite::agents
