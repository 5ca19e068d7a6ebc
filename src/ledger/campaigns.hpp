#pragma once

#include <map>

#include "ledger/rulings.hpp"

namespace thermite::ledger {

THERMITE_ENUM(CampaignState, running, paused, stopped, archived);

// Reaching one pauses the campaign. Zero is none.
struct Limits {
  std::int64_t attempts = 0;
  std::int64_t judging_seconds = 0;
  std::int64_t plateau = 0;
  std::int64_t wins = 0;
  double dollars = 0;
  std::int64_t tokens = 0;
  std::int64_t working_seconds = 0;
  std::optional<double> target;

  Fields fields() {
    const auto limit = [](const Field& field, const char* column) {
      return field.stored_as(column).or_null().recorded().setting(0, 1'000'000'000'000);
    };
    return {
        limit({"max_attempts", attempts, "Pause after this many verdicts; 0 for no limit"}, "most_attempts"),
        limit({"max_judging_seconds", judging_seconds, "Pause after this much judging; 0 for no limit"},
              "most_seconds"),
        limit(
            {"max_plateau", plateau, "Pause after this many verdicts in a row without a win; 0 for no limit"},
            "most_fruitless"),
        limit({"max_wins", wins, "Pause once the champion holds this many wins; 0 for no limit"},
              "most_wins"),
        limit({"max_dollars", dollars, "Pause once all roles together have spent this much; 0 for no limit"},
              "most_dollars"),
        limit({"max_tokens", tokens, "Pause once they have used this many, cached ones too; 0 for no limit"},
              "most_tokens"),
        limit({"max_working_seconds", working_seconds,
               "Pause after this much work by agents or the judge; 0 for no limit"},
              "most_working_seconds"),
        Field("target", target, "Pause once the kit's first goal reaches this value; a time is in seconds")
            .recorded()
            .setting()};
  }
};

struct Campaign {
  Id id = 0;
  std::string name;
  std::string goal;
  std::string kit;
  std::string repository;
  std::string baseline;
  std::string start;  // Its first champion: the baseline, unless it is a fork.
  std::optional<Id> forked_from;
  std::int64_t epoch = 1;
  CampaignState state = CampaignState::running;
  std::string state_reason;
  Limits limits;
  bool needs_approval = false;

  std::string champion;
  std::optional<Id> champion_attempt;
  std::string blocked_by;
  std::int64_t judging_ms = 0;
  std::int64_t judged = 0;     // Attempts that the judge decided.
  std::int64_t fruitless = 0;  // Of those, since the last promotion.
  std::int64_t created_ms = 0;

  std::string repaired;  // The commit that the judge takes for the baseline, if that did not work.
  std::int64_t most_ideas = 50;
  std::int64_t most_lines = 4;
  std::int64_t most_combined = 8;
  double dollars = 0;
  std::int64_t tokens = 0;
  std::int64_t working_ms = 0;
  bool is_private = false;
  bool is_shared = false;
  std::string project;  // The same for campaigns on the same repository.

  static constexpr std::string_view kTable = "campaigns";
  Fields fields() {
    const Fields head{
        {"id", id},
        Field("name", name, "A short name").recorded().setting(),
        Field("goal", goal, "What it is for, in words that agents will read").recorded().setting(),
        Field("state", state).recorded(),
        Field("state_reason", state_reason).or_null().recorded(),
        Field("blocked_by", blocked_by, "Why nothing of it can be judged").or_null(),
        {"champion_attempt", champion_attempt},
        {"champion", champion, "A commit"},
        Field("baseline", baseline, "A commit").recorded(),
        Field("forked_from", forked_from).recorded(),
        Field("kit", kit, "Its hash").recorded(),
        Field("epoch", epoch, "Each new kit or baseline starts one").recorded()};
    const Fields rest{
        Field("max_ideas", most_ideas, "The longest queue of ideas; at first, 50")
            .stored_as("most_ideas")
            .recorded()
            .setting(1, 1000),
        Field("max_lines", most_lines, "The most lines of search beside the champion's; at first, 4")
            .stored_as("most_lines")
            .recorded()
            .setting(0, 64),
        Field("max_combined", most_combined,
              "The most near misses that code combines in one attempt; at first, 8")
            .stored_as("most_combined")
            .recorded()
            .setting(0, 64),
        Field("needs_approval", needs_approval, "Hold each win until the owner approves it")
            .recorded()
            .setting(),
        Field("private", is_private, "Keep what it learns from the agents of other campaigns")
            .stored_as("is_private")
            .recorded()
            .setting(),
        Field("shared", is_shared, "Let the agents of campaigns on other repositories read what it learns")
            .stored_as("is_shared")
            .recorded()
            .setting(),
        {"dollars", dollars, "Spent by all roles, on models with prices"},
        {"tokens", tokens},
        Field("created", created_ms).time("created_ms"),
        stored("start", start).recorded(),
        stored("repaired", repaired).recorded()};
    return head + limits.fields() + rest +
           hidden(THERMITE_FIELDS(repository, project, judging_ms, working_ms, judged, fruitless));
  }
};

// Commits by metric.
using BestChampions = std::map<std::string, std::string>;

// A campaign took its project's new commits as its baseline.
struct Follow {
  Id id = 0;
  Id campaign = 0;
  std::string project;  // A folder or a URL.
  std::string commit;   // The project's own or, if it has none, the hash of its files.
  std::string old_baseline;
  std::string old_champion;
  std::int64_t created_ms = 0;

  static constexpr std::string_view kTable = "follows";
  Fields fields() {
    return {{"id", id},
            {"campaign", campaign},
            {"project", project, "Its folder or URL"},
            Field("commit", commit, "The project's commit or, outside git, the hash of its files")
                .stored_as("commit_id"),
            {"old_baseline", old_baseline},
            {"old_champion", old_champion},
            Field("created", created_ms).time("created_ms")};
  }
};

// One win on its way to the new baseline.
struct Carry {
  Id id = 0;
  Id follow = 0;
  Id win = 0;
  std::optional<Id> attempt;  // That judges it again. None if the project has it already.

  static constexpr std::string_view kTable = "carries";
  Fields fields() { return THERMITE_FIELDS(id, follow, win, attempt); }
};

class Campaigns : Store {
 public:
  explicit Campaigns(const Store& store) : Store(store) {}

  Id add(Campaign campaign, const BestChampions& best = {});
  // Stores what an owner may set. A new epoch, or a repair, drops the calibrations.
  void change(const Campaign& campaign, const std::string& by, const char* kind = kCampaignChanged);
  std::vector<Campaign> list() const;
  std::vector<Campaign> list(Id after, std::int64_t limit, bool with_archived) const;
  // An empty reason unblocks.
  void set_blocked(Id campaign, const std::string& reason);
  // Whether a limit paused it, and nobody has changed its state since.
  bool is_paused_at_limit(const Campaign& campaign) const;
  void set_project(Id campaign, const std::string& project);
  void restart_plateau(Id campaign);
  void add_working_time(Id campaign, std::int64_t ms);
  std::int64_t held_out_looks(Id campaign) const;
  void restart_held_out_looks(Id campaign);
};

class Champions : Store {
 public:
  explicit Champions(const Store& store) : Store(store) {}

  // The verdict and the new champion, together or not at all. Throws Error if the champion has moved.
  Id promote(const Ruling& ruling, const Evidence& evidence, const BestChampions& best);
  BestChampions best(Id campaign) const;
  // As they were after this win, or at the start. Nothing if that win does not stand.
  std::optional<BestChampions> best_at(Id campaign, std::optional<Id> win) const;
  // The wins that the champion consists of, oldest first.
  std::vector<Id> standing_wins(Id campaign) const;
  std::int64_t count_wins(Id campaign) const;
  // Undoes the wins after `to`, or all. `commit` holds the code as it was then.
  void roll_back(Id campaign, std::optional<Id> to, const std::string& commit, const std::string& reason,
                 const std::string& by);

  // Undoes all wins, and starts a new epoch in which `baseline` is the champion too.
  Id follow(Follow follow, std::vector<Carry> carries, const std::string& baseline, const std::string& by);
  // Newest first.
  std::vector<Follow> follows(Id campaign, std::int64_t limit, std::optional<Id> before = {}) const;
  std::vector<Carry> carries(Id follow) const;
  // The newest of this win, in its own campaign.
  std::optional<Carry> find_carry(Id win) const;
  bool is_carry(Id attempt) const;
  // How many of a campaign's undone wins a follow took off.
  std::int64_t count_carries(Id campaign) const;
  // The attempt of the first carry that has no verdict.
  std::optional<Id> next_carry(Id campaign) const;

 private:
  void undo_wins(Id campaign, std::optional<Id> to, const std::string& commit, const std::string& reason);
};

}  // namespace thermite::ledger
