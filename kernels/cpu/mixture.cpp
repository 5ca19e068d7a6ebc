#include "cpu/mixture.hpp"

#include <algorithm>
#include <cmath>

namespace thermite::kernels::cpu {

// Leaves the choices in the order of their experts.
void Mixture::choose(const Experts& op, const float* in) {
  const size_t count = op.routed.router->rows;
  auto* scores = scores_.reserve<float>(op.columns * (count + 1));
  float* shared_scores = scores + op.columns * count;
  Multiply scoring{in, op.columns, {}, {{op.routed.router, scores}}};
  if (op.shared.router != nullptr) scoring.products.push_back({op.shared.router, shared_scores});
  multiplier_.run({&scoring, 1});

  choices_.clear();
  for (size_t column = 0; column < op.columns; ++column, scores += count) {
    float total = 0;
    const float largest = *std::max_element(scores, scores + count);
    for (size_t rank = 0; rank < op.used; ++rank) {
      float* best = std::max_element(scores, scores + count);
      choices_.push_back({static_cast<size_t>(best - scores), column, std::exp(*best - largest)});
      total += choices_.back().weight;
      *best = -INFINITY;
    }
    for (Choice& choice : std::span(choices_).last(op.used)) choice.weight /= total;
    if (op.shared.router != nullptr)
      choices_.push_back({count, column, 1 / (1 + std::exp(-shared_scores[column]))});
  }
  std::ranges::sort(choices_, {},
                    [&](const Choice& choice) { return choice.expert * op.columns + choice.column; });
}

const Matrix* Mixture::part_of(const Matrix* whole, size_t part, size_t parts) {
  return &parts_.emplace_back(static_cast<const PackedMatrix&>(*whole), part, parts);
}

void Mixture::run(const Experts& op) {
  check_shapes(op);
  const size_t width = op.routed.router->width;
  const size_t count = op.routed.router->rows;
  auto* in = normalised_.reserve<float>(op.columns * width);
  for (size_t at = 0; at < op.columns * width; at += width)
    loops_.normalise(op.values + at, width, op.norm, in + at);
  choose(op, in);

  // A choice's result takes the place of its input.
  auto* gathered = gathered_.reserve<float>(choices_.size() * width);
  auto* hidden = hidden_.reserve<float>(
      op.columns * (op.used * op.routed.hidden() + (op.shared.router == nullptr ? 0 : op.shared.hidden())));
  std::vector<Multiply> inward;
  std::vector<Multiply> outward;
  parts_.clear();
  for (size_t first = 0, end = 0; first < choices_.size(); first = end) {
    const size_t expert = choices_[first].expert;
    for (; end < choices_.size() && choices_[end].expert == expert; ++end)
      std::copy_n(in + choices_[end].column * width, width, gathered + end * width);
    const Experts::Network& network = expert < count ? op.routed : op.shared;
    const auto own = [&](const Matrix* whole) {
      return part_of(whole, expert % count, network.router->rows);
    };
    inward.push_back({gathered + first * width,
                      end - first,
                      {},
                      {{own(network.gate), hidden}, {own(network.up)}},
                      Multiply::Combine::swiglu});
    outward.push_back({hidden, end - first, {}, {{own(network.down), gathered + first * width}}});
    hidden += (end - first) * network.hidden();
  }
  multiplier_.run(inward);
  multiplier_.run(outward);
  for (const Choice& choice : choices_) {
    loops_.add_scaled(gathered, width, choice.weight, op.values + choice.column * width);
    gathered += width;
  }
}

}  // namespace thermite::kernels::cpu
