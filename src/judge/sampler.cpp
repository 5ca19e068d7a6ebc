#include "judge/sampler.hpp"

#include <algorithm>

#include "base/hash.hpp"

namespace thermite::judge {
namespace {

// Of inputs, and again of outputs, that a block holds in memory.
constexpr std::size_t kMostHeldBytes = 256 * kMiB;

// Memory that does not fit once does not fit, however little the typical run takes.
void require_memory_ceilings(const kit::Manifest& kit, const Block::Figures& figures) {
  for (std::size_t m = 0; m < kit.metrics.size(); ++m) {
    const kit::Metric& metric = kit.metrics[m];
    if (metric.from == kit::Metric::From::memory && metric.max && figures[m] > *metric.max) {
      throw Rejection(Verdict::guard_failed, "took {} in one run, and {} has a maximum of {}",
                      format_bytes(figures[m]), metric.name, format_bytes(*metric.max));
    }
  }
}

}  // namespace

bool has_fixed_inputs(const kit::Manifest& kit) {
  return !kit.measure.generate &&
         (kit.measure.scoring != kit::Measure::Scoring::driver || !kit.measure.cases.empty());
}

Sampler::Sampler(Session& session, const Prepared& prepared, const std::vector<Side>& sides,
                 std::size_t baseline)
    : session_(session),
      prepared_(prepared),
      inputs_(session, prepared),
      examiner_(session, prepared),
      baseline_(baseline),
      twins_(sides.at(kCandidate).checkout == sides.at(kChampion).checkout),
      baseline_checkout_(sides.at(baseline).checkout),
      random_(random_number()) {
  for (const Side& side : sides)
    runners_.push_back(std::make_unique<Runner>(session, prepared, side.checkout, side.name));
  std::vector<std::string>& columns = session.evidence().sample_columns;
  columns.clear();
  for (const kit::Metric& metric : session.kit().metrics) columns.push_back(metric.name);
  columns.emplace_back(kWallName);
}

void Sampler::begin_stage(std::string stage, std::vector<std::size_t> active,
                          const std::vector<std::string>& cases) {
  stage_ = std::move(stage);
  active_ = std::move(active);
  inputs_.deal(cases);
  left_over_.clear();
}

std::vector<std::size_t> Sampler::shuffled_sides() {
  std::vector<std::size_t> order = active_;
  std::ranges::shuffle(order, random_);
  return order;
}

Input Sampler::next_input() {
  if (left_over_.empty()) return inputs_.next_unseen();
  Input input = std::move(left_over_.back());
  left_over_.pop_back();
  return input;
}

// Inputs are made before and outputs checked after, so that the runs follow each other closely.
std::vector<Sampler::Round> Sampler::draw(std::size_t warm_ups, std::size_t inputs) {
  inputs_.forget();
  const std::vector<std::size_t> turns = shuffled_sides();
  std::vector<Round> rounds;
  for (std::size_t bytes = 0;
       rounds.size() < warm_ups + inputs && (rounds.size() <= warm_ups || bytes < kMostHeldBytes);) {
    rounds.push_back({next_input(), session_.kit().measure.alternate ? turns : shuffled_sides()});
    bytes += rounds.back().input.bytes.size();
  }
  return rounds;
}

Block Sampler::take_block(std::size_t inputs) {
  const kit::Measure& measure = session_.kit().measure;
  const CalmStopwatch clock(session_);
  Block block;
  run_seed_ = new_seed();
  // A worker's first request pays for page faults and lazy set-up, so it gets one that is not timed.
  const std::size_t warm_ups = measure.worker && measure.generate ? 1 : 0;
  std::vector<Round> rounds;
  session_.take_undisturbed([&] {
    // A second take has the same inputs and order, so that no disturbance rids a candidate of a hard one.
    // But a candidate that may write could have kept its answers.
    if (rounds.empty() || (measure.writable && measure.generate)) rounds = draw(warm_ups, inputs);
    run_all(rounds, block);
    return true;
  });
  for (std::size_t i = 0; i < rounds.size(); ++i) examine(rounds[i], i < warm_ups, block);
  ++blocks_;
  block.seconds = clock.seconds();
  return block;
}

void Sampler::run_all(std::vector<Round>& rounds, Block& block) {
  if (!session_.kit().measure.alternate) return run(shuffled_sides(), rounds, block);
  const std::vector<std::size_t> turns = rounds.front().order;
  for (const std::size_t side : turns) run({side}, rounds, block);
}

void Sampler::run(const std::vector<std::size_t>& sides, std::vector<Round>& rounds, Block& block) {
  for (const std::size_t side : sides) {
    const Stopwatch clock;
    runners_[side]->begin_block(same_seeds_ ? run_seed_ : new_seed());
    block.startup_seconds[side] = clock.seconds();
  }
  const kit::Measure& measure = session_.kit().measure;
  const Stopwatch clock;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    for (const std::size_t side : rounds[i].order) {
      if (std::ranges::count(sides, side) == 0) continue;
      rounds[i].runs[side] = runners_[side]->run(rounds[i].input);
      bytes += rounds[i].runs[side].output.size();
    }
    // A slow or wordy worker ends its block early. The first round may be only the warm-up.
    if (i == 0 || (clock.seconds() <= measure.budget_seconds / 4 && bytes < kMostHeldBytes)) continue;
    for (; rounds.size() > i + 1; rounds.pop_back()) left_over_.push_back(std::move(rounds.back().input));
  }
  for (const std::size_t side : sides) runners_[side]->end_block();
}

void Sampler::examine(const Round& round, bool is_warm_up, Block& block) {
  // The candidate comes last: if the champion fails on this input too, the kit is at fault.
  std::map<std::size_t, Block::Figures> figures;
  for (auto run = round.runs.rbegin(); run != round.runs.rend(); ++run)
    figures[run->first] = examine_side(round, run->first);
  if (is_warm_up) {
    for (const auto& [side, values] : figures) block.startup_seconds[side] += values.back();
    return;
  }
  for (const std::size_t side : round.order) {
    // Only now, so that a wrong answer keeps its verdict however quickly it came.
    if (session_.kit().has_metric_from(kit::Metric::From::energy))
      session_.meter().require_resolved(round.runs.at(side).joules, figures[side].back(),
                                        runners_[side]->name());
    session_.evidence().samples.push_back({stage_, blocks_, rounds_, runners_[side]->name(), figures[side]});
  }
  ++rounds_;
  block.rounds.push_back(std::move(figures));
}

Block::Figures Sampler::examine_side(const Round& round, std::size_t side) try {
  Block::Figures figures = examiner_.figures(round.input, round.runs.at(side));
  if (session_.kit().measure.scoring == kit::Measure::Scoring::same_output) require_same_output(round, side);
  if (has_fixed_inputs(session_.kit())) require_exactness(round, side, figures);
  if (side == kCandidate && !twins_ && session_.job().purpose == Purpose::attempt)
    require_memory_ceilings(session_.kit(), figures);
  return figures;
} catch (const Rejection& failure) {
  const std::string reason = fmt::format("the {} {}", runners_[side]->name(), failure.what());
  if (side != kCandidate || twins_ || session_.job().purpose != Purpose::attempt) throw Error("{}", reason);
  throw Rejection(failure.verdict(), "{}", reason);
}

void Sampler::require_same_output(const Round& round, std::size_t side) {
  // While screening, a champion that matched the baseline byte for byte stands in for it.
  const std::size_t model = round.runs.contains(baseline_) ? baseline_ : kChampion;
  if (side == model || !round.runs.at(model).ok) return;
  const std::string& output = round.runs.at(side).output;
  if (!examiner_.difference(round.runs.at(model).output, output)) return;

  // Before blaming anyone, ask the baseline afresh.
  Runner referee(session_, prepared_, baseline_checkout_, "baseline");
  referee.begin_block(run_seed_);
  const Run fresh = referee.run(round.input);
  if (!fresh.ok) throw Error("the baseline {}", describe_failure(fresh.result));
  const bool is_itself = twins_ && baseline_ == kChampion;
  if (const auto flaw = examiner_.difference(fresh.output, is_itself ? output : round.runs.at(model).output);
      flaw || is_itself) {
    if (model != baseline_)
      throw Error("the champion's output differs from the baseline's: {}", flaw.value_or(""));
    throw Error(
        "the baseline's output does not match itself ({}), so this kit needs a score command or a tolerance",
        flaw.value_or("it varies between runs"));
  }
  throw Rejection(Verdict::incorrect, "gave an output that differs from the baseline's: {}",
                  examiner_.difference(round.runs.at(model).output, output).value_or(""));
}

// A metric wrongly declared exact would be trusted after one lucky run.
void Sampler::require_exactness(const Round& round, std::size_t side, const Block::Figures& figures) {
  const Block::Figures& first =
      first_figures_.try_emplace({side, round.input.case_path}, figures).first->second;
  const std::vector<kit::Metric>& metrics = session_.kit().metrics;
  for (std::size_t m = 0; m < metrics.size(); ++m) {
    if (metrics[m].exact && first[m] != figures[m]) {
      throw Rejection(Verdict::incorrect, "gave {} and then {} for the exact metric '{}' on one input",
                      first[m], figures[m], metrics[m].name);
    }
  }
}

}  // namespace thermite::judge
