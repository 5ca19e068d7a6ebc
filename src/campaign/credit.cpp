#include "campaign/credit.hpp"

#include <cmath>

#include "judge/judgement_json.hpp"

namespace thermite::campaign {
namespace {

double confirmed_gain(const Ledger& ledger, const Attempt& win, bool with_held_out) {
  double best = 0;
  for (const judge::MetricResult& metric :
       judge::parse_metrics(ledger.rulings.evidence_summary(win.ruling.value()), with_held_out)) {
    if (metric.role == kit::MetricRole::goal && std::isfinite(metric.estimate.gain))
      best = std::max(best, metric.estimate.gain);
  }
  return best;
}

// The win, what it combines or repeats, and the steps that led to it.
std::set<Id> contributors_to(const Ledger& ledger, Id win) {
  std::set<Id> found;
  for (std::vector<Id> due{win}; !due.empty();) {
    const Attempt attempt = ledger.attempt(due.back());
    due.pop_back();
    if (!found.insert(attempt.id).second) continue;
    // A part comes without what it was built on, unless that is a part too.
    for (const ledger::Part& part : ledger.lines.parts_of(attempt.id)) {
      if (!part.is_undone) found.insert(part.attempt);
    }
    if (attempt.repeats) due.push_back(*attempt.repeats);
    if (attempt.parent && ledger.attempt(*attempt.parent).verdict != Verdict::promoted)
      due.push_back(*attempt.parent);
  }
  return found;
}

}  // namespace

std::vector<Credit> read_credits(const Ledger& ledger, Id campaign, bool with_held_out, Id first_attempt) {
  std::vector<Credit> credits;
  for (const Id id : ledger.champions.standing_wins(campaign)) {
    if (id < first_attempt) continue;
    std::vector<ledger::Session> makers;
    for (const Id attempt : contributors_to(ledger, id)) {
      if (std::optional<ledger::Session> maker = ledger.agents.find_maker(attempt))
        makers.push_back(std::move(*maker));
    }
    if (makers.empty()) continue;
    const double part = 1 / static_cast<double>(makers.size());
    const double gain = confirmed_gain(ledger, ledger.attempt(id), with_held_out);
    for (ledger::Session& maker : makers) credits.push_back({std::move(maker), part, part * gain});
  }
  return credits;
}

}  // namespace thermite::campaign
