#pragma once

// From what someone proposes to an attempt that is ready for the record.

#include <optional>
#include <string>

#include "judge/judgement.hpp"
#include "ledger/ledger.hpp"
#include "repo/repository.hpp"

namespace thermite::campaign {

using ledger::Id;

struct Proposal {
  std::string title;
  std::string patch;
  std::string hypothesis;
  std::string author = "owner";
  ledger::AttemptKind kind = ledger::AttemptKind::change;  // Or a clean-up, or a finding.
  std::optional<Id> parent;  // The attempt that the patch is written against. Default: the champion.
  std::string base;          // Or a commit of the campaign that it is written against.
  repo::Edits edits;         // In place of a patch, from code of ours.
  ledger::SubmissionKey key;
};

struct Draft {
  ledger::Attempt attempt;
  std::optional<judge::Judgement> verdict;  // For a finding, or a patch that cannot be applied.
  ledger::SubmissionKey key;
};

// Writes only git objects, so it needs no lock. Throws BadInput for a bad title, hypothesis, parent or base.
Draft draft_attempt(const ledger::Ledger& ledger, repo::Repository& git, const ledger::Campaign& campaign,
                    Proposal proposal);

// Both throw BadInput, and return the text fit to show.
std::string checked_line(std::string_view what, const std::string& text);
std::string checked_prose(std::string_view what, const std::string& text);

// A verdict that needed no measurement.
judge::Judgement without_judge(Verdict verdict, std::string reason);

// The commit that stands for an attempt: a winner lives on as it was merged. Throws BadInput if it has none.
std::string code_of(const ledger::Ledger& ledger, const ledger::Attempt& attempt);
// The rulings that promoted this attempt and those that it repeats, newest first. A repeat holds all that
// they brought into the champion, though its commit does not descend from that.
std::vector<ledger::Ruling> promotions_of(const ledger::Ledger& ledger, Id attempt);
bool has_brought_in(const repo::Repository& git, const ledger::Ruling& promotion, const std::string& commit);
// The attempt's change, be it through its own commit or as a part of a combination.
bool has_brought_in(const ledger::Ledger& ledger, const repo::Repository& git,
                    const ledger::Ruling& promotion, const ledger::Attempt& attempt);
// The standing win that brought an attempt's change into the champion: itself, its repeat, or one that built
// on it.
std::optional<Id> find_carrier(const ledger::Ledger& ledger, const repo::Repository& git,
                               const ledger::Attempt& attempt);

}  // namespace thermite::campaign
