#include "campaign/refused_changes.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.hpp"
#include "repo/history.hpp"

namespace thermite::campaign {
namespace {

// A shorter line says little, unless it is in the same file.
constexpr std::size_t kTellingLineBytes = 20;
constexpr std::size_t kSearchableLineBytes = 6;
// A win is checked under the scheduler's lock, so searching has a limit.
constexpr std::size_t kMostSearchedBytes = 256 * kMiB;
constexpr std::int64_t kMostHeldSearched = 10'000;

// As most languages mark one. A second try rewords its comments, and they may outweigh its code.
std::string_view without_comment(std::string_view line) {
  line = trim(line);
  for (const std::string_view mark : {"# ", "//", "/*", "* ", "*/", "-- "}) {
    if (line.starts_with(mark)) return {};
  }
  for (const std::string_view mark : {" # ", " //", " /*"}) line = line.substr(0, line.find(mark));
  return line;
}

// The lines that a change adds, or that it removes, without their blanks and comments.
class Lines {
 public:
  Lines(std::string_view diff, char sign) {
    std::string_view file;
    bool is_in_hunk = false;
    for (const std::string_view line : split_lines(diff)) {
      if (line.starts_with("diff --git ")) file = line;
      is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff --git "));
      if (!is_in_hunk || !line.starts_with(sign)) continue;
      std::string text(without_comment(line.substr(1)));
      std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
      if (text.empty()) continue;
      by_file_[std::string(file)] += text + "\n";
      lines_.emplace(std::move(text), file);
    }
  }

  bool empty() const { return lines_.empty(); }

  // By their bytes.
  bool are_mostly_in(const Lines& other) const {
    std::size_t all = 0;
    std::size_t found = 0;
    std::size_t searched = 0;
    for (const auto& [text, file] : lines_) {
      all += text.size();
      found += other.has(text, file, searched) ? text.size() : 0;
    }
    return 2 * found > all;
  }

 private:
  bool has(const std::string& text, const std::string& file, std::size_t& searched) const {
    if (lines_.contains({text, file})) return true;
    if (const auto elsewhere = lines_.lower_bound({text, ""});
        text.size() >= kTellingLineBytes && elsewhere != lines_.end() && elsewhere->first == text)
      return true;
    // It may have been joined with another.
    const auto same_file = by_file_.find(file);
    return text.size() >= kSearchableLineBytes && same_file != by_file_.end() &&
           (searched += same_file->second.size()) < kMostSearchedBytes &&
           same_file->second.find(text) != std::string::npos;
  }

  std::set<std::pair<std::string, std::string>> lines_;  // Each with its file.
  std::map<std::string, std::string> by_file_;
};

struct Change {
  explicit Change(const std::string& diff) : added(diff, '+'), removed(diff, '-') {}

  // Two tries at one line remove the same, so that counts only where nothing is added.
  bool repeats(const Change& refused) const {
    if (refused.added.empty()) return refused.removed.are_mostly_in(removed);
    return refused.added.are_mostly_in(added) || added.are_mostly_in(refused.added);
  }

  Lines added;
  Lines removed;
};

// All that it brought or would have brought into the champion, which may be more than its own commit.
std::string diff_of(DataFolder& data, const Attempt& refused) {
  const repo::Repository& git = data.repository(refused.campaign);
  std::vector<Ruling> judged = data.ledger().rulings.on(refused.id);
  std::erase_if(judged, [](const Ruling& ruling) { return !is_win(ruling.verdict); });
  // A held win beneath it is not refused with it, since the owner decides on that one by itself.
  const bool is_on_a_held_win =
      refused.parent && data.ledger().attempt(*refused.parent).state == AttemptState::held;
  return judged.empty() || is_on_a_held_win ? git.diff(git.parent_of(refused.commit), refused.commit)
                                            : git.diff(judged.back().champion, judged.back().commit);
}

}  // namespace

std::string find_refused_change(DataFolder& data, const Case& win) {
  const Ledger& ledger = data.ledger();
  // Only the owner has an attempt judged again.
  std::set<Id> asked_for;
  for (std::optional<Id> same = win.attempt; same; same = ledger.attempt(*same).repeats)
    asked_for.insert(*same);

  std::vector<Ruling> wins = promotions_of(ledger, *win.attempt);
  wins.push_back({.champion = win.champion, .commit = win.commit});
  std::optional<Change> change;
  for (std::optional<Id> campaign = win.campaign; campaign;
       campaign = ledger.campaign(*campaign).forked_from) {
    for (const Attempt& refused : ledger.attempts.refused(*campaign)) {
      if (asked_for.contains(refused.id)) continue;
      const repo::Repository& git = data.repository(win.campaign);
      if (!change) change.emplace(git.diff(win.champion, win.commit));
      const auto holds_it = [&](const Ruling& each) { return has_brought_in(ledger, git, each, refused); };
      const bool builds_on_it = campaign == win.campaign && std::ranges::any_of(wins, holds_it);
      if (builds_on_it || change->repeats(Change(diff_of(data, refused)))) {
        return fmt::format("it {} attempt {}, which was {}",
                           builds_on_it ? "builds on" : "brings back lines of", refused.id,
                           refused.withdrawn.empty() ? "rejected" : "withdrawn");
      }
    }
  }
  return {};
}

std::vector<Attempt> held_ancestors(DataFolder& data, const Case& change) {
  const Ledger& ledger = data.ledger();
  if (!ledger.attempts.tallies(change.campaign).contains("held")) return {};
  const std::vector<std::string> brought =
      repo::commits_missing_from(data.repository(change.campaign), change.champion, change.commit);
  std::vector<Attempt> held =
      ledger.attempts.find({.campaign = change.campaign, .state = AttemptState::held}, {}, kMostHeldSearched)
          .items;
  // A twin with the same commit is no ancestor.
  const std::string own = change.attempt ? ledger.attempt(*change.attempt).commit : "";
  std::erase_if(held, [&](const Attempt& win) {
    return win.commit == own || std::ranges::count(brought, win.commit) == 0;
  });
  return held;
}

}  // namespace thermite::campaign
