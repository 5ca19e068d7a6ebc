#include "cpu/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "format/noise.hpp"

namespace thermite::kernels::cpu {
namespace {

// The noise spans less than 20, and a million tokens this far below the best have no share worth counting.
constexpr float kHopeless = 32;

float largest_of(std::span<const float> logits) {
  using Four [[gnu::vector_size(16)]] = float;
  Four most[4];
  std::ranges::fill(most, Four{} - INFINITY);
  const std::size_t whole = logits.size() / 16 * 16;
  for (std::size_t i = 0; i < whole; i += 16) {
    for (std::size_t part = 0; part < 4; ++part) {
      Four some;
      std::memcpy(&some, &logits[i + 4 * part], sizeof some);
      most[part] = some > most[part] ? some : most[part];
    }
  }
  float largest = -INFINITY;
  for (std::size_t i = 0; i < 16; ++i) largest = std::max(largest, most[i / 4][i % 4]);
  for (const float logit : logits.subspan(whole)) largest = std::max(largest, logit);
  return largest;
}

// The smallest logit that top-k and top-p keep, of those from `floor` up.
float threshold(std::span<const float> logits, const Sampling& sampling, float largest, float floor) {
  if (sampling.top_k == 0 && sampling.top_p >= 1) return floor;
  std::vector<float> kept;
  std::ranges::copy_if(logits, std::back_inserter(kept), [&](float logit) { return logit >= floor; });
  if (sampling.top_k != 0 && sampling.top_k < kept.size()) {
    std::ranges::nth_element(kept, kept.begin() + sampling.top_k - 1, std::greater());
    floor = kept[sampling.top_k - 1];
    std::erase_if(kept, [&](float logit) { return logit < floor; });
  }
  if (sampling.top_p >= 1) return floor;
  const auto share = [&](float logit) {
    return static_cast<double>(std::exp((logit - largest) / sampling.temperature));
  };
  double wanted = 0;
  for (const float logit : kept) wanted += sampling.top_p * share(logit);
  std::ranges::make_heap(kept);
  for (auto end = kept.end(); end != kept.begin(); std::pop_heap(kept.begin(), end--)) {
    wanted -= share(kept.front());
    if (wanted <= 0) return kept.front();
  }
  return floor;
}

}  // namespace

Token pick_token(std::span<const float> logits, const Sampling& sampling, std::uint32_t position) {
  const float largest = largest_of(logits);
  if (sampling.temperature == 0 || !std::isfinite(largest))
    return static_cast<Token>((std::ranges::find(logits, largest) - logits.begin()) % std::ssize(logits));

  const float least = threshold(logits, sampling, largest, largest - kHopeless * sampling.temperature);
  Token best = 0;
  float best_score = -INFINITY;
  for (std::uint32_t token = 0; token < logits.size(); ++token) {
    if (!(logits[token] >= least)) continue;
    const float score = (logits[token] - largest) / sampling.temperature -
                        std::log(-std::log(uniform_draw(sampling.seed, position, token)));
    if (score > best_score) {
      best_score = score;
      best = static_cast<Token>(token);
    }
  }
  return best;
}

}  // namespace thermite::kernels::cpu
