#include "campaign/proposal.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "judge/device.hpp"
#include "judge/project.hpp"
#include "repo/upstream.hpp"

namespace thermite::campaign {
namespace {

constexpr std::size_t kMaxTitleBytes = 500;
constexpr std::size_t kMaxProseBytes = 64 * kKiB;
constexpr std::size_t kKeptPatchBytes = kMiB;

// A merge would quietly drop the change of a parent that was rolled back.
void require_fit_parent(const ledger::Ledger& ledger, const repo::Repository& git,
                        const ledger::Campaign& campaign, const ledger::Attempt& parent) {
  if (!parent.withdrawn.empty()) throw Conflict("attempt {} was withdrawn: {}", parent.id, parent.withdrawn);
  if (parent.kind == ledger::AttemptKind::audit)
    throw Conflict("attempt {} is an audit of old code; write against the champion", parent.id);
  const bool is_standing = parent.verdict == Verdict::promoted && !parent.is_undone;
  if (!is_standing && git.descends(campaign.champion, parent.commit) && !find_carrier(ledger, git, parent))
    throw Conflict("the change of attempt {} was rolled back; write against the champion", parent.id);
}

void choose_base(const ledger::Ledger& ledger, const repo::Repository& git, const ledger::Campaign& campaign,
                 Proposal& proposal) {
  if (proposal.parent) {
    if (!proposal.base.empty()) throw BadInput("give a parent or a base, not both");
    const ledger::Attempt parent = ledger.attempt(*proposal.parent);
    proposal.base = code_of(ledger, parent);
    return require_fit_parent(ledger, git, campaign, parent);
  }
  const std::optional<std::string> base = proposal.base.empty() ? campaign.champion : git.find(proposal.base);
  if (!base || (base != campaign.champion && !repo::share_history(git, *base, campaign.baseline)))
    throw BadInput("the base {} is not a commit of campaign {}; is the checkout another campaign's?",
                   in_quotes(proposal.base), campaign.id);
  proposal.base = *base;
  proposal.parent = base == campaign.champion ? campaign.champion_attempt
                                              : ledger.attempts.find_with_commit(campaign.id, *base);
}

}  // namespace

std::string checked_line(std::string_view what, const std::string& text) {
  if (trim(text).empty() || text.size() > kMaxTitleBytes)
    throw BadInput("the {} must have 1 to {} bytes", what, kMaxTitleBytes);
  return one_line(text, kMaxTitleBytes);
}

std::string checked_prose(std::string_view what, const std::string& text) {
  if (text.size() > kMaxProseBytes) throw BadInput("the {} is longer than 64 KiB", what);
  return printable(trim(text));
}

judge::Judgement without_judge(Verdict verdict, std::string reason) {
  return {.verdict = verdict, .reason = std::move(reason), .machine = judge::host_name()};
}

std::string code_of(const ledger::Ledger& ledger, const ledger::Attempt& attempt) {
  if (attempt.commit.empty()) throw BadInput("attempt {} has no code", attempt.id);
  return attempt.verdict == Verdict::promoted ? ledger.ruling(*attempt.ruling).commit : attempt.commit;
}

std::vector<ledger::Ruling> promotions_of(const ledger::Ledger& ledger, Id attempt) {
  std::vector<ledger::Ruling> promotions;
  for (std::optional<Id> same = attempt; same;) {
    const ledger::Attempt each = ledger.attempt(*same);
    if (each.verdict == Verdict::promoted) promotions.push_back(ledger.ruling(*each.ruling));
    same = each.repeats;
  }
  return promotions;
}

bool has_brought_in(const repo::Repository& git, const ledger::Ruling& promotion, const std::string& commit) {
  return git.descends(promotion.commit, commit) && !git.descends(promotion.champion, commit);
}

bool has_brought_in(const ledger::Ledger& ledger, const repo::Repository& git,
                    const ledger::Ruling& promotion, const ledger::Attempt& attempt) {
  const auto has_it = [&](const std::string& commit) { return has_brought_in(git, promotion, commit); };
  return has_it(attempt.commit) ||
         std::ranges::any_of(ledger.lines.commits_combined_from(attempt.id), has_it);
}

std::optional<Id> find_carrier(const ledger::Ledger& ledger, const repo::Repository& git,
                               const ledger::Attempt& attempt) {
  if (attempt.commit.empty()) return std::nullopt;
  for (const Id id : ledger.champions.standing_wins(attempt.campaign)) {
    if (id < attempt.id) continue;
    for (std::optional<Id> same = id; same; same = ledger.attempt(*same).repeats) {
      if (same == attempt.id) return id;
    }
    const auto holds_it = [&](const ledger::Ruling& win) {
      return has_brought_in(ledger, git, win, attempt);
    };
    if (std::ranges::any_of(promotions_of(ledger, id), holds_it)) return id;
  }
  return std::nullopt;
}

Draft draft_attempt(const ledger::Ledger& ledger, repo::Repository& git, const ledger::Campaign& campaign,
                    Proposal proposal) {
  Draft draft{.attempt = {.campaign = campaign.id,
                          .parent = proposal.parent,
                          .kind = proposal.kind,
                          .title = checked_line("title", proposal.title),
                          .hypothesis = checked_prose("hypothesis", proposal.hypothesis),
                          .author = checked_line("author", proposal.author)},
              .key = proposal.key};
  ledger::Attempt& attempt = draft.attempt;
  if (proposal.parent && ledger.attempt(*proposal.parent).campaign != campaign.id)
    throw BadInput("attempt {} belongs to another campaign", *proposal.parent);
  if (proposal.kind == ledger::AttemptKind::finding) {
    if (!proposal.patch.empty()) throw BadInput("a finding has no patch");
    draft.verdict = without_judge(Verdict::finding, "it records knowledge, and changes no code");
    return draft;
  }
  choose_base(ledger, git, campaign, proposal);
  attempt.parent = proposal.parent;
  const std::string message(trim(attempt.title + "\n\n" + attempt.hypothesis));
  try {
    attempt.commit = proposal.edits.empty() ? judge::commit_patch(git, proposal.base, proposal.patch, message)
                                            : git.commit(proposal.base, proposal.edits, message);
  } catch (const repo::BadPatch& bad) {
    draft.verdict = judge::refusal_of(bad);
    draft.verdict->logs.push_back(
        {"the patch", printable(std::string_view(proposal.patch).substr(0, kKeptPatchBytes))});
    draft.verdict->cause_logs = {draft.verdict->logs.back().name};
  }
  return draft;
}

}  // namespace thermite::campaign
