#include "campaign/whole_change.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "repo/history.hpp"
#include "repo/upstream.hpp"

namespace thermite::campaign {
namespace {

WholeChange compared_commits(const Ledger& ledger, repo::Repository& git, const Attempt& attempt) {
  if (attempt.kind == AttemptKind::audit || attempt.kind == AttemptKind::imported)
    return {git.parent_of(attempt.commit), attempt.commit};
  std::string champion = ledger.campaign(attempt.campaign).champion;
  if (attempt.ruling || attempt.state == AttemptState::held) {
    // A verdict that the judge did not give names no commit.
    const std::vector<Ruling> rulings = ledger.rulings.on(attempt.id);
    const Ruling met = rulings.back().commit.empty() ? last_win(ledger, attempt.id).value_or(rulings.back())
                                                     : rulings.back();
    if (!met.commit.empty() && git.descends(met.commit, met.champion)) return {met.champion, met.commit};
    champion = met.champion;
  }
  const repo::Merge merge = git.merge(champion, attempt.commit);
  if (merge.commit.empty())
    throw Conflict("nothing of attempt {} can enter the champion, with which it conflicts in {}", attempt.id,
                   one_line(join(merge.conflicts, ", ")));
  return {champion, merge.commit};
}

void add_parts(const Ledger& ledger, const Attempt& attempt, std::vector<std::string>& commits) {
  for (const ledger::Part& part : ledger.lines.parts_of(attempt.id)) {
    const Attempt made = ledger.attempt(part.attempt);
    if (!part.is_undone && made.campaign == attempt.campaign && std::ranges::count(commits, made.commit) == 0)
      commits.push_back(made.commit);
  }
}

// Those that it builds on or combines, and those that came along when a win that it repeats was promoted.
std::vector<std::string> commits_beneath(const Ledger& ledger, const repo::Repository& git,
                                         const Attempt& attempt, const std::string& champion) {
  std::vector<std::string> commits = repo::commits_missing_from(git, champion, git.parent_of(attempt.commit));
  for (const std::string& commit : std::vector(commits)) {
    if (const std::optional<Id> id = ledger.attempts.find_with_commit(attempt.campaign, commit))
      add_parts(ledger, ledger.attempt(*id), commits);
  }
  add_parts(ledger, attempt, commits);
  if (!attempt.repeats) return commits;
  for (const Ruling& win : promotions_of(ledger, *attempt.repeats)) {
    const std::string parent = git.parent_of(ledger.attempt(win.attempt.value_or(0)).commit);
    for (std::string& commit : repo::commits_missing_from(git, win.champion, parent)) {
      if (std::ranges::count(commits, commit) == 0) commits.push_back(std::move(commit));
    }
  }
  return commits;
}

}  // namespace

WholeChange read_whole_change(const Ledger& ledger, repo::Repository& git, const Attempt& attempt) {
  WholeChange whole = compared_commits(ledger, git, attempt);
  const std::vector<repo::Change> changed = git.changes(whole.champion, whole.commit);
  const std::vector<Attempt> refused = ledger.attempts.refused(attempt.campaign);
  for (const std::string& commit : commits_beneath(ledger, git, attempt, whole.champion)) {
    const std::optional<Id> id = ledger.attempts.find_with_commit(attempt.campaign, commit);
    if (!id) continue;
    Ancestor ancestor{ledger.attempt(*id)};
    // An attempt and its repeat may share a commit, and either may be the one that was refused.
    if (const auto same = std::ranges::find(refused, commit, &Attempt::commit); same != refused.end()) {
      ancestor = {*same, same->withdrawn.empty() ? Refusal::rejected : Refusal::withdrawn};
    } else if (ancestor.attempt.is_undone) {
      ancestor.refusal = Refusal::rolled_back;
    }
    for (const repo::Change& change : git.changes(git.parent_of(commit), commit)) {
      if (std::ranges::binary_search(changed, change.path, {}, &repo::Change::path))
        ancestor.files.push_back(change.path);
    }
    if (!ancestor.files.empty()) whole.ancestors.push_back(std::move(ancestor));
  }
  return whole;
}

std::optional<Ruling> last_win(const Ledger& ledger, Id attempt) {
  std::optional<Ruling> last;
  for (const Ruling& ruling : ledger.rulings.on(attempt)) {
    if (is_win(ruling.verdict)) last = ruling;
  }
  return last;
}

bool has_grown(const repo::Repository& git, const Ruling& before, const Case& now) {
  // The champion has only taken in its ancestors, so the result is the very one that was seen.
  if (now.commit == before.commit) return false;
  return !std::ranges::includes(repo::bare_lines(git, {before.champion, before.commit}),
                                repo::bare_lines(git, {now.champion, now.commit}));
}

std::string describe_conflict(const repo::Merge& merge) {
  return fmt::format("it conflicts with the new champion in {}; write it again against that",
                     one_line(join(merge.conflicts, ", ")));
}

}  // namespace thermite::campaign
