#include "batch_trial.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

#include "format/random_tensor.hpp"

namespace thermite::kernels::testing {

BatchTrial try_batch(const Model& model, std::size_t texts, std::size_t rounds) {
  constexpr std::size_t kLongest = 60;
  const std::size_t vocabulary = model.info().vocabulary;
  Batch batch(model, {.context = kLongest + rounds + 3, .texts = texts});
  std::deque<Session> alone;
  for (std::size_t text = 0; text < texts; ++text)
    alone.emplace_back(model, SessionOptions{kLongest + rounds + 3});
  Random random(3);
  const auto any_token = [&] { return static_cast<Token>(random.bits() % vocabulary); };
  BatchTrial trial;
  const auto compare = [&](std::size_t text, std::span<const float> logits) {
    ++trial.compared;
    if (std::memcmp(alone[text].logits().data(), logits.data(), logits.size_bytes()) != 0) ++trial.wrong;
  };
  // Only small batches promise the same bits.
  const auto in_pieces = [](std::span<const Token> tokens, const auto& read) {
    for (std::size_t at = 0; at < tokens.size(); at += kSmallBatch)
      read(tokens.subspan(at, std::min(kSmallBatch, tokens.size() - at)));
  };

  for (std::size_t round = 0; round < rounds; ++round) {
    const std::size_t changed = random.bits() % texts;
    std::vector<Token> prompt = batch.tokens(changed);
    prompt.resize(std::min(kLongest, prompt.size() - random.bits() % (prompt.size() / 2 + 1)));
    for (std::size_t more = 1 + random.bits() % 3; more > 0; --more) prompt.push_back(any_token());
    batch.keep_shared(changed, prompt);
    trial.reused += batch.tokens(changed).size();
    std::span<const float> logits;
    in_pieces(std::span(prompt).subspan(batch.tokens(changed).size()),
              [&](std::span<const Token> some) { logits = batch.read(changed, some); });
    alone[changed].clear();
    in_pieces(prompt, [&](std::span<const Token> some) { alone[changed].read(some); });
    compare(changed, logits);
    batch.checkpoint(changed);

    std::vector<Batch::Next> next;
    for (std::size_t text = 0; text < texts; ++text) {
      if (text == changed || random.bits() % 4 != 0) next.push_back({text, any_token()});
    }
    logits = batch.read_each(next);
    for (std::size_t i = 0; i < next.size(); ++i) {
      alone[next[i].text].read({&next[i].token, 1});
      compare(next[i].text, logits.subspan(i * vocabulary, vocabulary));
    }
  }
  return trial;
}

}  // namespace thermite::kernels::testing
