#include "campaign/steering.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "campaign/carries.hpp"
#include "campaign/claims.hpp"
#include "campaign/holds.hpp"
#include "campaign/limits.hpp"
#include "judge/held_out.hpp"

namespace thermite::campaign {
namespace {

// Nothing if it is damaged, which a new kit is a way to mend.
std::optional<kit::Manifest> stored_manifest(const DataFolder& data, const std::string& kit_hash) try {
  return kit::load_manifest(kit::PinnedKit::public_folder(data.folder() / kKitsFolder, kit_hash));
} catch (const std::exception&) {
  return std::nullopt;
}

void require_project(const DataFolder& data, Id id, const std::string& kit_hash) {
  if (const auto kit = stored_manifest(data, kit_hash); kit && !kit->traits().can_run)
    throw Conflict("campaign {} holds only imported history; to go on from it, import the log with a kit",
                   id);
}

bool has_new_held_out_cases(DataFolder& data, Id id, const kit::PinnedKit& kit) try {
  const kit::PinnedKit& old = data.kit(id);
  return !kit.held_out().empty() && !old.held_out().empty() && !judge::share_held_out_cases(old, kit);
} catch (const std::exception&) {
  return false;  // The old kit is damaged, so they may be the same.
}

Attempt attempt_in_state(DataFolder& data, Id id, AttemptState state) {
  Attempt attempt = data.ledger().attempt(id);
  if (attempt.state != state) throw Conflict("attempt {} is {}, not {}", id, attempt.state, state);
  return attempt;
}

// An approval was given before the owner refused what it builds on.
void lapse_approvals_above(DataFolder& data, const Attempt& refused) {
  if (refused.commit.empty()) return;
  Ledger& ledger = data.ledger();
  const std::string champion = ledger.campaign(refused.campaign).champion;
  for (const Id id : ledger.attempts.unfinished(refused.campaign)) {
    const Attempt later = ledger.attempt(id);
    if (!later.is_approved) continue;
    const repo::Repository& git = data.repository(refused.campaign);
    if (has_brought_in(ledger, git, {.champion = champion, .commit = later.commit}, refused))
      ledger.attempts.lapse_approval(
          id, fmt::format("it builds on attempt {}, which was refused since", refused.id));
  }
}

// Gives the attempt a commit with the step's change, or an empty one. A step may conflict without an earlier
// repeat, or may take back a part of it, which a replay anywhere else would drop without a word.
void place_repeat(DataFolder& data, const Campaign& campaign, const repo::Step& step,
                  const std::vector<Id>& earlier, Attempt& attempt) {
  repo::Repository& git = data.repository(campaign.id);
  const std::size_t lines = repo::bare_lines(git, step).size();
  std::size_t most = 0;
  attempt.commit.clear();
  const auto is_whole_on = [&](const std::string& base, std::optional<Id> parent) {
    const std::string commit = git.replay(step.from, step.to, base, attempt.title).commit;
    if (commit.empty()) return false;
    const std::size_t kept = repo::bare_lines(git, {base, commit}).size();
    if (attempt.commit.empty() || kept > most) {
      most = kept;
      attempt.commit = commit;
      attempt.parent = parent;
    }
    return kept >= lines;
  };
  if (is_whole_on(campaign.champion, campaign.champion_attempt)) return;
  for (auto id = earlier.rbegin(); id != earlier.rend(); ++id) {
    if (is_whole_on(data.ledger().attempt(*id).commit, *id)) return;
  }
  if (earlier.size() < 2) return;
  std::string all = campaign.champion;
  for (const Id id : earlier) {
    if (const repo::Merge merge = git.merge(all, data.ledger().attempt(id).commit); !merge.commit.empty())
      all = merge.commit;
  }
  is_whole_on(all, earlier.back());
}

}  // namespace

std::optional<Id> enqueue_repeat(DataFolder& data, Attempt attempt, const std::string& by,
                                 const std::vector<Id>& earlier) {
  const Campaign campaign = data.ledger().campaign(attempt.campaign);
  repo::Repository& git = data.repository(campaign.id);
  if (git.descends(campaign.champion, attempt.commit)) {
    place_repeat(data, campaign,
                 attempt.verdict == Verdict::promoted
                     ? step_of(data.ledger(), attempt.id)
                     : repo::Step{git.parent_of(attempt.commit), attempt.commit},
                 earlier, attempt);
    if (attempt.commit.empty()) return std::nullopt;
  }
  attempt.repeats = attempt.id;
  attempt.author = by;
  return data.enqueue(attempt);
}

void record_rollback(DataFolder& data, const Campaign& campaign, std::optional<Id> to,
                     const Decision& decision) {
  const std::string reason = checked_line("reason", decision.reason);
  const std::string target = to ? code_of(data.ledger(), data.ledger().attempt(*to)) : campaign.start;
  const repo::Merge undone =
      data.repository(campaign.id)
          .replay(campaign.champion, target, campaign.champion, "Roll back: " + reason);
  data.ledger().atomically([&] {
    data.ledger().champions.roll_back(campaign.id, to, undone.commit, reason, decision.by);
    if (!to && campaign.start == campaign.baseline) {
      Campaign unrepaired = campaign;
      unrepaired.repaired.clear();
      data.ledger().campaigns.change(unrepaired, decision.by);
    }
    restate_limit(data, campaign.id);
  });
}

void set_state(DataFolder& data, Id id, CampaignState state, const Decision& decision) {
  Ledger& ledger = data.ledger();
  Campaign campaign = ledger.campaign(id);
  if (campaign.state == state) return;
  if (state == CampaignState::paused) require_open(campaign);
  if (state == CampaignState::running) require_project(data, id, campaign.kit);
  campaign.state = state;
  campaign.state_reason = one_line(decision.reason, 500);
  ledger.atomically([&] {
    ledger.campaigns.change(campaign, decision.by);
    if (state == CampaignState::running) {
      ledger.campaigns.restart_plateau(id);
      if (const std::string limit = reached_limit(data, ledger.campaign(id)); !limit.empty())
        throw Conflict("campaign {} cannot resume: {}; raise that first", id, limit);
    } else if (!is_open(campaign)) {
      for (const Id attempt : ledger.attempts.unfinished(id)) {
        if (ledger.champions.is_carry(attempt)) continue;
        end_unjudged(data, attempt, Verdict::error,
                     fmt::format("{} {} the campaign before this was decided", decision.by, state));
      }
    }
  });
}

void change_kit(DataFolder& data, Id id, const kit::PinnedKit& kit, const std::string& by) {
  Campaign campaign = data.ledger().campaign(id);
  if (campaign.kit == kit.hash())
    throw Conflict("campaign {} already has this kit; `thermited campaign follow` takes a changed project",
                   id);
  require_project(data, id, campaign.kit);
  if (const auto old = stored_manifest(data, campaign.kit); old && campaign.goal == describe_goal(*old))
    campaign.goal = describe_goal(kit.manifest());
  data.publish(id);  // The old kit stays, for the verdicts of its epoch.
  const bool has_new_cases = has_new_held_out_cases(data, id, kit);
  campaign.kit = kit.hash();
  ++campaign.epoch;
  data.ledger().atomically([&] {
    data.ledger().campaigns.change(campaign, by);
    if (has_new_cases) data.ledger().campaigns.restart_held_out_looks(id);
    raise_kits_questions(data, id);
  });
  data.publish(id);
}

void approve(DataFolder& data, Id id, const std::string& by) {
  require_open(data.ledger().campaign(attempt_in_state(data, id, AttemptState::held).campaign));
  release(data, id, [&] { data.ledger().attempts.approve(id, by); });
}

void reject(DataFolder& data, Id id, const Decision& decision) {
  const Attempt attempt = data.ledger().attempt(id);
  if (attempt.ruling) throw Conflict("attempt {} already has its verdict; its evidence can be withdrawn", id);
  data.ledger().atomically([&] {
    end_unjudged(data, id, Verdict::forbidden,
                 fmt::format("{} rejected it: {}", decision.by, checked_line("reason", decision.reason)));
    lapse_approvals_above(data, attempt);
  });
}

void move_up(DataFolder& data, Id id, const std::string& by) {
  data.ledger().attempts.move_to_front(attempt_in_state(data, id, AttemptState::queued).id, by);
}

Id judge_again(DataFolder& data, Id id, const std::string& by) {
  const Attempt attempt = attempt_in_state(data, id, AttemptState::done);
  require_open(data.ledger().campaign(attempt.campaign));
  if (attempt.commit.empty()) throw Conflict("attempt {} has no code to judge", id);
  if (attempt.kind == AttemptKind::audit)
    throw Conflict("attempt {} is an audit; withdraw it, and audit the keeps again", id);
  if (const std::optional<Id> carrier =
          find_carrier(data.ledger(), data.repository(attempt.campaign), attempt))
    throw Conflict("the champion holds this change, through attempt {}; withdraw it or roll back first",
                   *carrier);
  const std::optional<Id> repeat = enqueue_repeat(data, attempt, by);
  if (!repeat) throw Conflict("attempt {} conflicts with the present champion", id);
  return *repeat;
}

void roll_back(DataFolder& data, Id id, std::optional<Id> to, const Decision& decision) {
  const Campaign campaign = data.ledger().campaign(id);
  if (to && std::ranges::count(data.ledger().champions.standing_wins(id), *to) == 0)
    throw Conflict("attempt {} is not one of the wins that make up this champion", *to);
  if (to == campaign.champion_attempt) throw Conflict("there is no later win to undo");
  record_rollback(data, campaign, to, decision);
  data.publish(id);
}

Withdrawal withdraw(DataFolder& data, Id id, const Decision& decision) {
  Ledger& ledger = data.ledger();
  const Attempt attempt = attempt_in_state(data, id, AttemptState::done);
  if (!attempt.withdrawn.empty()) throw Conflict("attempt {} is already withdrawn", id);
  const Campaign campaign = ledger.campaign(attempt.campaign);
  const std::vector<Id> wins = ledger.champions.standing_wins(campaign.id);
  const auto carrier =
      std::ranges::find(wins, find_carrier(ledger, data.repository(campaign.id), attempt).value_or(0));
  Withdrawal result{carrier != wins.end()};
  const auto record = [&] {
    const std::string reason = checked_line("reason", decision.reason);
    const auto explain = [&](Id win, const std::string& fate) {
      ledger.attempts.set_undo_reason(win,
                                      fmt::format("attempt {} was withdrawn ({}), {}", id, reason, fate));
    };
    ledger.attempts.withdraw(id, reason, decision.by);
    if (const std::optional<Id> carry = waiting_carry_of(ledger, attempt)) reject(data, *carry, decision);
    lapse_approvals_above(data, attempt);
    if (!result.rolled_back) return;
    record_rollback(data, campaign, carrier == wins.begin() ? std::nullopt : std::optional(*(carrier - 1)),
                    decision);
    if (*carrier != id) {
      result.dropped.push_back(*carrier);
      explain(*carrier, "and this win carried its change");
    }
    // They were measured against a champion that should not have been.
    for (const Id later : std::span(carrier + 1, wins.end())) {
      const auto repeat = is_open(campaign)
                              ? enqueue_repeat(data, ledger.attempt(later), decision.by, result.judged_again)
                              : std::nullopt;
      repeat ? result.judged_again.push_back(*repeat) : result.dropped.push_back(later);
      if (repeat) {
        explain(later, fmt::format("so this later win is judged again as attempt {}", *repeat));
      } else {
        explain(later, is_open(campaign)
                           ? "and this later win does not merge without it"
                           : "and the campaign takes no attempts, so this later win was dropped");
      }
    }
  };
  try {
    ledger.atomically(record);
  } catch (...) {
    data.publish(campaign.id);  // Queueing moves references, which must follow the ledger back.
    throw;
  }
  data.publish(campaign.id);
  return result;
}

}  // namespace thermite::campaign
