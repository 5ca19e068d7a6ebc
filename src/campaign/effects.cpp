#include "campaign/effects.hpp"

#include <algorithm>
#include <cmath>

namespace thermite::campaign {
namespace {

// Of the gains that changes really have. Losses and wins are often far larger than the rest, so they are left
// out.
double usual_variance(const std::vector<Observation>& observations) {
  constexpr double kLeastShareOfNoise = 0.5;
  double squares = 0;
  double noise = 0;
  double changes = 0;
  double count = 0;
  for (const Observation& each : observations) {
    if (each.is_win) continue;
    squares += 2 * std::pow(std::max(each.gain, 0.0), 2);
    noise += each.error * each.error;
    changes += static_cast<double>(each.changes.size());
    ++count;
  }
  return std::max((squares - noise) / std::max(changes, 1.0),
                  kLeastShareOfNoise * noise / std::max(count, 1.0));
}

}  // namespace

// The most probable effects under Student's distribution, whose long tails leave room for a few large ones.
// They are found one at a time, until none moves.
std::map<std::int64_t, double> estimate_effects(const std::vector<Observation>& observations) {
  constexpr double kDegreesOfFreedom = 3;
  constexpr double kLeastNoise =
      1e-6;  // As a share of the usual variance, so that exact figures have a weight too.
  constexpr int kMostRounds = 300;
  struct Term {
    std::size_t observation;
    double sign;
  };
  struct Change {
    std::vector<Term> terms;
    double effect = 0;
  };
  const double usual = std::max(usual_variance(observations), 1e-20);
  std::map<std::int64_t, Change> changes;
  std::vector<double> unexplained;
  std::vector<double> weights;
  for (const Observation& each : observations) {
    for (const auto& [id, sign] : each.changes) changes[id].terms.push_back({unexplained.size(), sign});
    unexplained.push_back(each.gain);
    weights.push_back(1 / std::max(each.error * each.error, kLeastNoise * usual));
  }
  double moved = usual;
  for (int round = 0; round < kMostRounds && moved > 1e-8 * usual; ++round) {
    moved = 0;
    for (auto& [id, change] : changes) {
      double weight = 0;
      double sum = 0;
      for (const Term& term : change.terms) {
        weight += weights[term.observation];
        sum += weights[term.observation] * (term.sign * unexplained[term.observation] + change.effect);
      }
      const double size = round == 0 ? sum / weight : change.effect;
      const double variance = (kDegreesOfFreedom * usual + size * size) / (kDegreesOfFreedom + 1);
      const double step = sum / (weight + 1 / variance) - change.effect;
      for (const Term& term : change.terms) unexplained[term.observation] -= term.sign * step;
      change.effect += step;
      moved = std::max(moved, step * step);
    }
  }
  std::map<std::int64_t, double> effects;
  for (const auto& [id, change] : changes) effects[id] = change.effect;
  return effects;
}

}  // namespace thermite::campaign
