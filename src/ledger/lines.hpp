#pragma once

// Lines of search, what code has combined, and the effort that went into each line and model.

#include "ledger/store.hpp"

namespace thermite::ledger {

THERMITE_ENUM(LineKind, champion, held, rewrite, near_miss, setback, valley, fresh);
THERMITE_ENUM(LineState, open, won, closed);

// Sessions that each start where the one before left off.
struct Line {
  Id id = 0;
  Id campaign = 0;
  LineKind kind = LineKind::champion;
  LineState state = LineState::open;
  std::string reason;
  std::optional<Id> origin;
  std::optional<Id> tip;
  std::optional<double> best;
  std::int64_t idle = 0;  // Sessions since it last got further. The champion's line counts those of all.
  double credit = 0;      // Sessions that it is owed.
  std::int64_t created_ms = 0;

  static constexpr std::string_view kTable = "lines";
  Fields fields() {
    return THERMITE_FIELDS(id, kind, state) +
           Fields{Field("reason", reason, "Why it ended").or_null(),
                  {"origin", origin, "The attempt that it began with"},
                  {"tip", tip, "The attempt that its next session builds on"},
                  Field("best_gain", best, "Of its attempts, against the champion of their day. Not proven")
                      .stored_as("best"),
                  {"campaign", campaign},
                  Field("created", created_ms).time("created_ms")} +
           hidden(THERMITE_FIELDS(idle, credit));
  }
};

struct Part {
  Id id = 0;
  Id combination = 0;
  Id attempt = 0;
  bool is_undone = false;

  static constexpr std::string_view kTable = "parts";
  Fields fields() { return THERMITE_FIELDS(id, combination, attempt, is_undone); }
};

struct Effort {
  std::int64_t sessions = 0;
  double dollars = 0;
};

class Lines : Store {
 public:
  explicit Lines(const Store& store) : Store(store) {}

  // Oldest first.
  std::vector<Line> open(Id campaign) const;
  // Newest first.
  std::vector<Line> list(Id campaign, std::optional<bool> are_open, std::optional<Id> before,
                         std::int64_t limit) const;
  bool is_origin(Id attempt) const;
  Effort effort_on(Id line) const;
  // Of the workers' sessions after this one, by the model that each was given.
  std::map<std::string, Effort> effort_by_model(Id campaign, Id after_session) const;
  // The session before the campaign's latest so many of workers, or 0.
  Id session_before_latest(Id campaign, std::int64_t count) const;

  // A repeat has the parts of what it repeats.
  std::vector<Part> parts_of(Id combination) const;
  bool is_combination(Id attempt) const { return !parts_of(attempt).empty(); }
  // Those of its campaign's combinations that hold this attempt's change, which git's ancestry does not show.
  std::vector<std::string> commits_combined_from(Id attempt) const;
  // The first attempt that a worker made after this session, if any.
  std::optional<Id> first_attempt_after(Id campaign, Id session) const;
};

}  // namespace thermite::ledger
