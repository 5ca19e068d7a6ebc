// A whole model's speed and faithfulness.

#include <algorithm>
#include <cmath>

#include "format/random_tensor.hpp"
#include "stopwatch.hpp"
#include "thermite/model.hpp"

namespace thermite::kernels {
namespace {

using std::size_t;

constexpr size_t kWindow = 512;
constexpr size_t kHeldTokens = 128;  // Their logits wait in memory for the other model's.

double log_total(std::span<const float> logits) {
  const float largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  return largest + std::log(sum);
}

}  // namespace

ModelSpeed benchmark_model(const Model& model, size_t prompt_tokens, size_t tokens, size_t rounds,
                           CacheType cache) {
  if (prompt_tokens == 0 || tokens == 0 || rounds == 0)
    throw Error("a benchmark needs a prompt, tokens and a round");
  Session session(model, {std::max(prompt_tokens, tokens), cache});
  Random random(1);
  std::vector<Token> text(std::max(prompt_tokens, tokens));
  for (Token& token : text) token = static_cast<Token>(random.bits() % model.info().vocabulary);
  const auto speed = [&](size_t count, size_t at_once) {
    session.clear();
    return static_cast<double>(count) / seconds_for([&] {
             for (size_t at = 0; at < count; at += at_once) session.read({&text[at], at_once});
           });
  };
  speed(1, 1);
  speed(prompt_tokens, prompt_tokens);
  std::vector<double> prefill;
  std::vector<double> decode;
  for (size_t round = 0; round < rounds; ++round) {
    prefill.push_back(speed(prompt_tokens, prompt_tokens));
    decode.push_back(speed(tokens, 1));
  }
  return {median(prefill), median(decode)};
}

void Divergence::add(std::span<const float> logits, std::span<const float> original) {
  const double total = log_total(logits);
  const double original_total = log_total(original);
  double kl = 0;
  for (size_t i = 0; i < logits.size(); ++i) {
    const double expected = original[i] - original_total;
    kl += std::exp(expected) * (expected - (logits[i] - total));
  }
  const bool is_same = std::ranges::max_element(logits) - logits.begin() ==
                       std::ranges::max_element(original) - original.begin();
  const auto count = static_cast<double>(++tokens);
  mean_kl += (kl - mean_kl) / count;
  same_top += ((is_same ? 1 : 0) - same_top) / count;
}

Divergence compare(const Model& model, const Model& original, std::span<const Token> tokens,
                   CacheType cache) {
  const size_t vocabulary = model.info().vocabulary;
  if (vocabulary != original.info().vocabulary) throw Error("the two models have different vocabularies");
  if (tokens.empty()) throw Error("there is no text to compare the models on");
  Session session(model, {kWindow, cache});
  Session original_session(original, {kWindow});
  Divergence divergence;
  std::vector<float> held;
  for (size_t at = 0; at < tokens.size(); at += kHeldTokens) {
    if (at % kWindow == 0) {
      session.clear();
      original_session.clear();
    }
    const std::span<const Token> some = tokens.subspan(at, std::min(kHeldTokens, tokens.size() - at));
    held.clear();
    original_session.read(
        some, [&](std::span<const float> logits) { held.insert(held.end(), logits.begin(), logits.end()); });
    session.read(some, [&](std::span<const float> logits) {
      divergence.add(logits, {&held[(divergence.tokens - at) * vocabulary], vocabulary});
    });
  }
  return divergence;
}

}  // namespace thermite::kernels
