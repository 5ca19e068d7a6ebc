#pragma once

// Several texts that one model reads side by side, for a server.
//
//   Batch batch(model, {.context = 8192, .texts = 4});
//   batch.keep_shared(0, prompt);
//   Token next = pick(batch.read(0, std::span(prompt).subspan(batch.tokens(0).size())), {}, 0);
//   const Batch::Next all[] = {{0, next}, {2, another}};
//   std::span<float> logits = batch.read_each(all);

#include "thermite/model.hpp"

namespace thermite::kernels {

// It must not outlive the model. The logits that a call gives last until the next call, and may be changed.
class Batch {
 public:
  // The most tokens of a text in one pass, so a good size for the pieces of a long prompt.
  static constexpr std::size_t kPassTokens = 256;
  static constexpr std::size_t kMostCheckpoints = 8;  // Of each text.

  struct Next {
    std::size_t text;
    Token token;
  };

  Batch(const Model& model, const SessionOptions& options);
  ~Batch();

  const std::vector<Token>& tokens(std::size_t text) const;

  // How many of the prompt's first tokens this text would not have to read again. The last is never among
  // them, since its logits are wanted.
  std::size_t shared(std::size_t text, std::span<const Token> prompt) const;
  // Drops all the others.
  void keep_shared(std::size_t text, std::span<const Token> prompt);
  bool needs_checkpoints() const;
  // A recurrent layer cannot unread a token, so a text goes back only to its start or to such a copy on the
  // host. Beyond the limit, the one that saves the least reading goes. Other models need none, and get none.
  void checkpoint(std::size_t text);

  // These throw Error for a token beyond the vocabulary or the context, and then have read nothing.

  void advance(std::size_t text, std::span<const Token> tokens);
  // The same, and gives the logits after the last.
  std::span<float> read(std::size_t text, std::span<const Token> tokens);
  // One token for each of several texts, in rising order, in one pass over the weights. Gives the logits
  // after each, which have the same bits as if it were alone.
  std::span<float> read_each(std::span<const Next> next);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace thermite::kernels
