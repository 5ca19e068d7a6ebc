#include <algorithm>
#include <optional>

#include "stopwatch.hpp"
#include "thermite/model.hpp"

namespace thermite::kernels {
namespace {

using std::size_t;
using Tokens = std::vector<Token>;

constexpr size_t kMostPadding = 128;  // By which one family's vocabularies differ.

// What followed the latest earlier copy of the text's ending, trying longer endings first.
Tokens look_up(const Tokens& text, size_t count) {
  for (std::ptrdiff_t length = 4; length >= 2; --length) {
    if (std::ssize(text) <= length) continue;
    const auto copy = std::find_end(text.begin(), text.end() - 1, text.end() - length, text.end());
    if (copy != text.end() - 1)
      return {copy + length, copy + std::min<std::ptrdiff_t>(length + count, text.end() - copy)};
  }
  return {};
}

// What lies beyond the tokens that both models have is padding, and any token will do for a guess.
Tokens within(std::span<const Token> tokens, Token shared) {
  Tokens known(tokens.begin(), tokens.end());
  for (Token& token : known) token = std::min(token, shared - 1);
  return known;
}

// It samples with the same draws as the model that checks it, which makes them agree more often.
Tokens ask(Session& drafter, const Tokens& text, size_t count, const Sampling& sampling, Token shared) {
  Tokens guesses{drafter.read(within(std::span(text).subspan(drafter.size()), shared), sampling)};
  while (guesses.size() < count) guesses.push_back(drafter.try_out(guesses, sampling).back());
  return within(guesses, shared);
}

// The tokens that follow `last`: one, and one more for each guess that was right.
Tokens advance(Session& session, Token last, Tokens guesses, const Sampling& sampling) {
  if (guesses.empty()) return {session.read({&last, 1}, sampling)};
  guesses.insert(guesses.begin(), last);
  Tokens picks = session.try_out(guesses, sampling);
  picks.erase(std::mismatch(guesses.begin() + 1, guesses.end(), picks.begin()).second + 1, picks.end());
  session.keep(picks.size());
  return picks;
}

void check(const Model& model, std::span<const Token> prompt, const GenerateOptions& options) {
  if (prompt.empty()) throw Error("the prompt is empty, and the model has no token to start with");
  if (options.tokens == 0) throw Error("at least one token must be asked for");
  if (options.tokens > model.info().context || prompt.size() + options.tokens > model.info().context)
    throw Error("a prompt of " + std::to_string(prompt.size()) + " tokens and " +
                std::to_string(options.tokens) + " more do not fit the model's context of " +
                std::to_string(model.info().context));
  if (options.drafts >= kSmallBatch)
    throw Error("there can be at most " + std::to_string(kSmallBatch - 1) + " drafts");
  if (options.drafter == nullptr) return;
  const auto [least, most] = std::minmax(options.drafter->info().vocabulary, model.info().vocabulary);
  if (most - least > kMostPadding) throw Error("the drafter's vocabulary is not the model's");
}

}  // namespace

Generation generate(const Model& model, std::span<const Token> prompt, const GenerateOptions& options) {
  check(model, prompt, options);
  const SessionOptions room{prompt.size() + options.tokens, options.cache};
  const bool guesses_itself = options.drafts > 0 && options.drafter == nullptr && model.info().has_drafts;
  Session session(model, {room.context, room.cache, guesses_itself});
  std::optional<Session> drafter;
  if (options.drafter != nullptr && options.drafts > 0) drafter.emplace(*options.drafter, room);

  const auto shared = static_cast<Token>(
      std::min(model.info().vocabulary, (drafter ? *options.drafter : model).info().vocabulary));

  Generation made{.prompt_tokens = prompt.size()};
  Tokens text(prompt.begin(), prompt.end());
  Tokens fresh;
  made.prefill_seconds = seconds_for([&] {
    fresh = {session.read(prompt, options.sampling)};
    if (drafter) drafter->read(within(prompt, shared));
  });
  while (true) {
    for (const Token token : fresh) {
      if (!made.tokens.empty()) ++made.decoded;
      if (options.stops_at_end && model.ends_text(token)) return made;
      made.tokens.push_back(token);
      text.push_back(token);
      if ((options.on_token && !options.on_token(token)) || made.tokens.size() == options.tokens) return made;
    }
    made.decode_seconds += seconds_for([&] {
      const size_t count = std::min(options.drafts, options.tokens - made.tokens.size() - 1);
      const Tokens guesses = count == 0       ? Tokens()
                             : drafter        ? ask(*drafter, text, count, options.sampling, shared)
                             : guesses_itself ? session.guess(text.back(), count, options.sampling)
                                              : look_up(text, count);
      fresh = advance(session, text.back(), guesses, options.sampling);
      made.drafted += guesses.size();
      made.accepted += fresh.size() - 1;
    });
  }
}

}  // namespace thermite::kernels
