#pragma once

// Picks each token of one reply, on the host, where a penalty or a pattern can reach the logits.

#include <map>

#include "serving/pattern.hpp"
#include "thermite/model.hpp"

namespace thermite::serving {

using kernels::Token;

// What each token adds to a reply.
struct Vocabulary {
  Vocabulary() = default;
  explicit Vocabulary(const kernels::Model& model);

  std::vector<std::string> bytes;
  std::vector<Token> endings;
};

struct PickingRules {
  kernels::Sampling sampling;
  float min_p = 0;  // A token needs this share of the likeliest one's probability.
  float presence_penalty = 0;
  float frequency_penalty = 0;
  std::map<Token, float> biases;  // Of tokens within the vocabulary.
  bool may_end = true;
};

class Picker {
 public:
  // The pattern may be empty. Throws BadInput, as Pattern does.
  Picker(const Vocabulary& vocabulary, PickingRules rules, const std::string& pattern);

  // Changes the logits. Throws BadInput if the pattern allows no token.
  Token pick(std::span<float> logits);

 private:
  void adjust(std::span<float> logits) const;
  std::vector<Token> likely_tokens(std::span<const float> logits) const;
  std::vector<Token> allowed_tokens(std::span<const float> logits);
  std::vector<Token> best_allowed(std::span<const float> logits, std::vector<Token> candidates);
  bool allows(std::string_view more);

  const Vocabulary& vocabulary_;
  PickingRules rules_;
  std::optional<Pattern> pattern_;
  std::map<Token, int> counts_;
  std::uint32_t position_ = 0;
  std::string text_;
  double matching_seconds_ = 0;
};

}  // namespace thermite::serving
