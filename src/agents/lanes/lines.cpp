#include "agents/lanes/lines.hpp"

#include <algorithm>
#include <cmath>

#include "agents/lanes/instructions.hpp"
#include "base/text.hpp"
#include "campaign/inspection.hpp"
#include "campaign/refused_changes.hpp"

namespace thermite::agents {
namespace {

using ledger::Line;
using ledger::LineKind;
using ledger::LineState;

constexpr std::int64_t kLatestAttempts = 20;
constexpr std::int64_t kMostHeldToBuildOn = 20;  // More would be more for the owner to read than to gain.
constexpr std::int64_t kSessionsBeforeSetbacks = 4;
constexpr std::int64_t kMostSessionsOfALine = 20;
constexpr double kLeastMainShare = 1.0 / 3;

struct LineRules {
  double promise;         // At first. The champion's line has 1 after a win.
  std::int64_t patience;  // Sessions in which it may get no further.
  bool goes_downhill;     // Its tip moves on even to an attempt that measures worse.
  std::size_t most_open;
};

LineRules rules_of(LineKind kind) {
  if (kind == LineKind::rewrite) return {4, 6, true, 64};
  if (kind == LineKind::valley) return {3, 6, true, 1};
  if (kind == LineKind::near_miss) return {0.15, 2, false, 1};
  if (kind == LineKind::setback) return {0.4, 6, true, 2};
  return {0.2, 4, true, 1};
}

bool is_measured(const Attempt& attempt) {
  using enum Verdict;
  return attempt.verdict && std::set{no_gain, slower, inconclusive, guard_failed}.contains(*attempt.verdict);
}

// Half way through a rewrite, the project need not work.
bool has_code_to_go_on_from(const Attempt& attempt) {
  using enum Verdict;
  return is_measured(attempt) ||
         (attempt.verdict &&
          std::set{build_failed, incorrect, crashed, limit_exceeded}.contains(*attempt.verdict));
}

void end_line(Ledger& ledger, Line& line, LineState state, std::string reason) {
  line.state = state;
  line.reason = std::move(reason);
  ledger.save(line);
}

Line open_line(DataFolder& data, Id campaign, LineKind kind, const Attempt* origin = nullptr) {
  Line line{.campaign = campaign, .kind = kind, .created_ms = data.clock().now_ms()};
  if (origin != nullptr) {
    line.origin = line.tip = origin->id;
    line.best = origin->gain;
  }
  line.id = data.ledger().save(line);
  return line;
}

// An agent's word that it is half way counts for more than a line that code began.
bool make_room_for_a_rewrite(Ledger& ledger, const Campaign& campaign) {
  std::vector<Line> sides = ledger.lines.open(campaign.id);
  std::erase_if(sides, is_main);
  if (std::ssize(sides) < campaign.most_lines) return true;
  std::erase_if(sides, [](const Line& line) { return line.kind == LineKind::rewrite; });
  if (sides.empty()) return false;
  end_line(ledger, *std::ranges::max_element(sides, {}, &Line::idle), LineState::closed,
           "a rewrite took its place");
  return true;
}

// The mean gain of its last steps, since one measurement is noisy. 0 before its first.
double level_of(const Ledger& ledger, const Line& line) {
  constexpr int kSteps = 4;
  double sum = 0;
  int count = 0;
  for (std::optional<Id> id = line.tip; id && id >= line.origin && count < kSteps; ++count) {
    const Attempt step = ledger.attempt(*id);
    sum += step.gain.value_or(0);
    id = step.parent;
  }
  return sum / std::max(count, 1);
}

// Whether it measures worse than the line did so far, by more than noise does.
bool is_clearly_below(DataFolder& data, const Attempt& judged, const Line& line) {
  constexpr double kShareOfDetectable = 0.4;
  const Ledger& ledger = data.ledger();
  const std::optional<judge::Judgement> check =
      campaign::champion_check(ledger, ledger.campaign(judged.campaign));
  const std::vector<kit::Metric>& metrics = data.kit(judged.campaign).manifest().metrics;
  const auto goal = std::ranges::find(metrics, kit::MetricRole::goal, &kit::Metric::role);
  if (!is_measured(judged) || !judged.gain || goal == metrics.end() || !check || !check->calibration ||
      !check->calibration->metrics.contains(goal->name))
    return false;
  return level_of(ledger, line) - *judged.gain >
         kShareOfDetectable * check->calibration->metrics.at(goal->name).detectable_gain;
}

// A campaign's open lines at one moment.
class Search {
 public:
  Search(DataFolder& data, const Campaign& campaign)
      : data_(data), ledger_(data.ledger()), campaign_(campaign), lines_(ledger_.lines.open(campaign.id)) {
    if (lines_.empty()) lines_.push_back(open_line(data, campaign.id, LineKind::champion));
  }

  LineChoice choose(const Lane& lane) {
    note_busy_lines(lane);
    if (champions().tip != campaign_.champion_attempt) {
      champions().tip = campaign_.champion_attempt;
      champions().idle = 0;
    }
    if (campaign_.most_lines > 0) follow_best_held_win();
    for (Line& line : lines_) review(line);
    std::erase_if(lines_, [](const Line& line) { return line.state != LineState::open; });
    open_side_lines();
    const Line& chosen = is_bound(lane) ? bound_line(lane) : most_owed();
    for (const Line& line : lines_) ledger_.save(line);
    return {chosen, bases_.contains(chosen.id) ? bases_.at(chosen.id) : campaign_.champion};
  }

 private:
  // It is made first, and never ends.
  Line& champions() { return lines_.front(); }

  Line& main() {
    const auto held = std::ranges::find(lines_, LineKind::held, &Line::kind);
    return held == lines_.end() ? champions() : *held;
  }

  void note_busy_lines(const Lane& asking) {
    for (const Lane& lane : ledger_.agents.lanes(campaign_.id)) {
      const Session last = last_session(ledger_, lane);
      if (last.line &&
          (!lane.draft.empty() || (lane.id != asking.id && (last.ended_ms == 0 || lane.awaited))))
        busy_.insert(*last.line);
    }
  }

  // Empty, with the cause, if nothing can be built on that attempt now.
  std::string base_for(const Attempt& tip, std::string& cause) {
    const std::vector<ledger::Ruling> rulings = ledger_.rulings.on(tip.id);
    if (!rulings.empty() && rulings.back().epoch != campaign_.epoch) {
      cause = "the kit or the baseline has changed";
      return {};
    }
    repo::Repository& git = data_.repository(campaign_.id);
    const std::string merged = git.merge(campaign_.champion, tip.commit).commit;
    if (merged.empty()) {
      cause = "it conflicts with the champion";
    } else if (!tip.withdrawn.empty() || tip.verdict == Verdict::forbidden ||
               !campaign::find_refused_change(data_, {campaign_.id, tip.id, campaign_.champion, merged})
                    .empty()) {
      cause = "it holds a change that the owner refused";
    } else if (git.descends(campaign_.champion, tip.commit) ||
               git.tree_id(merged) == git.tree_id(campaign_.champion)) {
      cause = kTakenIn;
    }
    return cause.empty() ? merged : "";
  }

  void review(Line& line) {
    if (line.kind == LineKind::champion) return;
    std::string cause;
    if (line.tip) bases_[line.id] = base_for(ledger_.attempt(*line.tip), cause);
    if (cause.empty() && line.kind != LineKind::held && !busy_.contains(line.id)) {
      if (line.idle >= rules_of(line.kind).patience)
        cause = fmt::format("it got no further in {}", count_of(line.idle, "session"));
      if (ledger_.lines.effort_on(line.id).sessions >= kMostSessionsOfALine)
        cause = fmt::format("it had not won after {} sessions", kMostSessionsOfALine);
    }
    if (campaign_.most_lines == 0) cause = "the campaign allows no other lines";
    if (!cause.empty())
      end_line(ledger_, line, cause == kTakenIn ? LineState::won : LineState::closed, cause);
  }

  // One that an auditor is reading will soon be decided, and one that it objected to is no ground to build
  // on.
  void follow_best_held_win() {
    const ledger::AttemptFilter held{.campaign = campaign_.id,
                                     .state = ledger::AttemptState::held,
                                     .order = ledger::AttemptFilter::Order::gain};
    Line& line = main();
    std::vector<Attempt> wins = ledger_.attempts.find(held, {}, kMostHeldToBuildOn).items;
    if (std::ssize(wins) == kMostHeldToBuildOn) wins.clear();
    for (const Attempt& win : wins) {
      const std::optional<ledger::Audit> audit = ledger_.agents.find_audit(win.id);
      if (std::string cause; win.kind != AttemptKind::change ||
                             (audit && audit->state != ledger::AuditState::cleared) ||
                             base_for(win, cause).empty())
        continue;
      if (line.kind == LineKind::held && line.tip == win.id) return;
      champions().idle = 0;
      if (line.kind == LineKind::champion)
        return lines_.push_back(open_line(data_, campaign_.id, LineKind::held, &win));
      line.tip = win.id;
      line.best = win.gain;
      return;
    }
    if (line.kind != LineKind::held) return;
    const bool has_won = ledger_.attempt(line.tip.value()).verdict == Verdict::promoted;
    end_line(ledger_, line, has_won ? LineState::won : LineState::closed,
             has_won ? kTakenIn : "no held win is left that it may build on");
  }

  bool has_room_for(LineKind kind) const {
    return std::ranges::count_if(lines_, [](const Line& line) { return !is_main(line); }) <
               campaign_.most_lines &&
           static_cast<std::size_t>(std::ranges::count(lines_, kind, &Line::kind)) < rules_of(kind).most_open;
  }

  // From the latest attempt that suits, of those that lanes made on a main line.
  void open_from(const std::vector<Attempt>& latest, LineKind kind, bool (*suits)(const Attempt&)) {
    for (const Attempt& attempt : latest) {
      if (!has_room_for(kind)) return;
      if (attempt.kind != AttemptKind::change || !suits(attempt) || ledger_.lines.is_origin(attempt.id))
        continue;
      const std::optional<Session> maker = ledger_.agents.find_maker(attempt.id);
      if (!maker || !maker->line || !is_main(ledger_.get<Line>(*maker->line))) continue;
      std::string cause;
      const std::string base = base_for(attempt, cause);
      if (base.empty()) continue;
      lines_.push_back(open_line(data_, campaign_.id, kind, &attempt));
      bases_[lines_.back().id] = base;
    }
  }

  void open_side_lines() {
    if (campaign_.most_lines == 0) return;
    const std::vector<Attempt> latest = ledger_.attempts.find({campaign_.id}, {}, kLatestAttempts).items;
    open_from(latest, LineKind::near_miss, campaign::is_near_miss);
    const std::int64_t idle = champions().idle;
    if (idle < kSessionsBeforeSetbacks) return;
    // A change that costs something has changed something, and may be the first step of a rewrite.
    open_from(latest, LineKind::setback, [](const Attempt& attempt) {
      return attempt.verdict == Verdict::slower || (attempt.verdict == Verdict::no_gain && attempt.gain < 0);
    });
    if (idle < kStallSessions) return;
    if (has_room_for(LineKind::fresh)) lines_.push_back(open_line(data_, campaign_.id, LineKind::fresh));
    open_from(latest, LineKind::setback,
              [](const Attempt& attempt) { return attempt.verdict == Verdict::no_gain; });
  }

  // Its kept edits, its idea and its owner's words come before what code would choose.
  bool is_bound(const Lane& lane) const {
    const auto is_owners = [](const Idea& idea) { return idea.priority > 0; };
    const auto is_redirect = [](const Instruction& given) { return given.kind == InstructionKind::redirect; };
    return !lane.draft.empty() || lane.idea ||
           std::ranges::any_of(ledger_.agents.ideas(campaign_.id, IdeaState::open, {}, campaign_.most_ideas),
                               is_owners) ||
           std::ranges::any_of(instructions_for(ledger_, campaign_.id, lane.id), is_redirect);
  }

  const Line& bound_line(const Lane& lane) {
    const auto last = std::ranges::find(lines_, last_session(ledger_, lane).line.value_or(0), &Line::id);
    return !lane.draft.empty() && last != lines_.end() ? *last : main();
  }

  double promise_of(const Line& line) {
    constexpr double kFadesIn = 8;  // Sessions.
    constexpr double kWhileAWinIsHeld = 0.1;
    if (is_main(line))
      return (&line == &main() ? 1 : kWhileAWinIsHeld) /
             (1 + static_cast<double>(champions().idle) / kFadesIn);
    // Its next step has to wait for the one under way.
    if (busy_.contains(line.id)) return 0;
    return rules_of(line.kind).promise * std::pow(0.8, line.idle) *
           std::exp(std::clamp(line.best.value_or(0), -1.0, 0.5));
  }

  // Each gets its share of this session as credit, so over time sessions follow promise, with no chance
  // involved.
  const Line& most_owed() {
    double sides = 0;
    for (const Line& line : lines_)
      sides += is_main(line) || line.kind == LineKind::rewrite ? 0 : promise_of(line);
    const double most_sides = promise_of(main()) * (1 - kLeastMainShare) / kLeastMainShare;
    std::vector<double> promises;
    double sum = 0;
    for (const Line& line : lines_) {
      const bool is_capped = !is_main(line) && line.kind != LineKind::rewrite && sides > most_sides;
      sum += promises.emplace_back(promise_of(line) * (is_capped ? most_sides / sides : 1));
    }
    Line* chosen = &main();
    for (std::size_t i = 0; i < lines_.size(); ++i) lines_[i].credit += promises[i] / sum;
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (promises[i] > 0 && lines_[i].credit > chosen->credit) chosen = &lines_[i];
    }
    // A line that ends takes its credit or its debt along, which must not add up in those that stay.
    for (Line& line : lines_) line.credit = std::clamp(line.credit - (&line == chosen ? 1 : 0), -1.0, 1.0);
    return *chosen;
  }

  static constexpr const char* kTakenIn = "the champion has taken it in";

  DataFolder& data_;
  Ledger& ledger_;
  const Campaign& campaign_;
  std::vector<Line> lines_;
  std::map<Id, std::string> bases_;
  std::set<Id> busy_;
};

}  // namespace

LineChoice choose_line(DataFolder& data, const Campaign& campaign, const Lane& lane) {
  return Search(data, campaign).choose(lane);
}

void count_session(DataFolder& data, const Session& session) {
  if (!session.line || session.outcome == SessionOutcome::interrupted) return;
  for (Line line : data.ledger().lines.open(session.campaign)) {
    if (line.kind != LineKind::champion && line.id != session.line) continue;
    ++line.idle;
    data.ledger().save(line);
  }
}

void follow_verdict(DataFolder& data, const Session& session, const Attempt& judged) {
  Ledger& ledger = data.ledger();
  if (!session.line) return;
  auto line = ledger.get<Line>(*session.line);
  const bool goes_on = session.is_unfinished && has_code_to_go_on_from(judged);
  if (is_main(line) || line.state != LineState::open) {
    if (goes_on && make_room_for_a_rewrite(ledger, ledger.campaign(session.campaign)))
      open_line(data, session.campaign, LineKind::rewrite, &judged);
    return;
  }
  if (judged.verdict == Verdict::promoted || judged.state == ledger::AttemptState::held) {
    line.tip = judged.id;
    line.best = judged.gain;
    return end_line(ledger, line, LineState::won, fmt::format("attempt {} won", judged.id));
  }
  // On the way through a valley, a step that costs more is progress. Further ones give it no more time.
  if (line.kind != LineKind::rewrite && line.kind != LineKind::valley &&
      is_clearly_below(data, judged, line)) {
    line.kind = line.kind == LineKind::setback ? LineKind::valley : LineKind::setback;
    line.idle = 0;
  }
  if (goes_on) line.kind = LineKind::rewrite;
  const bool is_further = is_measured(judged) && judged.gain > line.best;
  if (is_further) {
    line.idle = line.best ? 0 : line.idle;
    line.best = judged.gain;
  }
  if (is_further || goes_on || (is_measured(judged) && rules_of(line.kind).goes_downhill))
    line.tip = judged.id;
  if (!line.origin) line.origin = line.tip;
  ledger.save(line);
}

std::int64_t sessions_without_a_win(const Ledger& ledger, Id campaign) {
  const std::vector<Line> lines = ledger.lines.open(campaign);
  return lines.empty() || lines.front().tip != ledger.campaign(campaign).champion_attempt
             ? 0
             : lines.front().idle;
}

std::string line_task(const Ledger& ledger, const Line& line) {
  constexpr std::size_t kMostStepsShown = 8;
  if (line.kind == LineKind::champion) return {};
  const std::string room =
      fmt::format("This line ends after {} more without progress.",
                  count_of(std::max<std::int64_t>(rules_of(line.kind).patience - line.idle, 1), "session"));
  if (!line.tip) {
    return "Small changes have stopped paying, so begin another approach: a different algorithm or data "
           "structure. Its first "
           "step may lose, since the next agent goes on from it. " +
           room;
  }
  std::string steps;
  std::optional<Id> id = line.tip;
  for (std::size_t shown = 0; id && shown < kMostStepsShown; ++shown) {
    const Attempt step = ledger.attempt(*id);
    if (step.verdict == Verdict::promoted) break;
    steps.insert(0, fmt::format("- #{} {} [{}] {}{}\n", step.id, one_line(step.title, 100), step.label(),
                                one_line(step.reason, 220),
                                shown == 0 && !step.hypothesis.empty()
                                    ? " Its author wrote: " + one_line(step.hypothesis, 1000)
                                    : ""));
    id = step.parent;
  }
  const std::map<LineKind, std::string> aims{
      {LineKind::held, "They have won, and wait for the owner. Improve on them, and leave them in."},
      {LineKind::near_miss,
       "They seemed to gain, but too little to prove, or they broke a guard. Take them further, or mend "
       "that. " +
           room},
      {LineKind::setback, "They lost. See whether a further step makes them pay. " + room},
      {LineKind::valley,
       "They lost, and then lost more. See whether a further step makes them pay. " + room}};
  return fmt::format(
      "/work holds the champion and these attempts, and `git diff` shows only what you add. The judge "
      "measures the whole against "
      "the champion.\n{}{}",
      steps,
      aims.contains(line.kind) ? aims.at(line.kind)
                               : "They are steps of a longer change. Take the next. " + room);
}

}  // namespace thermite::agents
