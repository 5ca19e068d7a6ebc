#include "serving/picker.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "serving/reply_reader.hpp"

namespace thermite::serving {
namespace {

constexpr std::size_t kMostAllowedTokens = 256;  // Each costs a match, and the rest have next to no share.

}  // namespace

Vocabulary::Vocabulary(const kernels::Model& model) : bytes(model.info().vocabulary) {
  constexpr std::array kTags{kReasoningStart, kReasoningEnd, kCallStart, kCallEnd};
  for (Token token = 0; token < std::ssize(bytes); ++token) {
    // Some files have the tags as control tokens, which decode to nothing.
    const std::string_view spelling = model.spelling(token);
    bytes[token] =
        std::ranges::count(kTags, spelling) > 0 ? std::string(spelling) : model.decode({&token, 1});
    if (model.ends_text(token)) endings.push_back(token);
  }
}

Picker::Picker(const Vocabulary& vocabulary, PickingRules rules, const std::string& pattern)
    : vocabulary_(vocabulary), rules_(std::move(rules)) {
  if (!pattern.empty()) pattern_.emplace(pattern);
}

void Picker::adjust(std::span<float> logits) const {
  for (const auto& [token, bias] : rules_.biases) logits[token] += bias;
  for (const auto& [token, count] : counts_)
    logits[token] -= rules_.presence_penalty + static_cast<float>(count) * rules_.frequency_penalty;
  if (pattern_ ? pattern_->is_whole(text_) : rules_.may_end) return;
  for (const Token ending : vocabulary_.endings) logits[ending] = -INFINITY;
}

std::vector<Token> Picker::likely_tokens(std::span<const float> logits) const {
  const Token best = kernels::pick(logits, {}, 0);
  if (rules_.sampling.temperature == 0 || !std::isfinite(logits[best])) return {best};
  const float least = logits[best] + std::log(rules_.min_p);
  std::vector<Token> tokens;
  for (const float& logit : logits) {
    if (logit >= least) tokens.push_back(static_cast<Token>(&logit - logits.data()));
  }
  return tokens;
}

// From the likeliest down, since few of them need a match while the model writes what it should.
std::vector<Token> Picker::allowed_tokens(std::span<const float> logits) {
  const auto allows = [&](std::string_view more) {
    const bool is_allowed = pattern_->allows(text_.append(more));
    text_.resize(text_.size() - more.size());
    return is_allowed;
  };
  std::array<bool, 256> may_start{};
  for (std::size_t byte = 0; byte < may_start.size(); ++byte)
    may_start.at(byte) = allows(std::string(1, static_cast<char>(byte)));
  const auto is_ending = [&](Token token) { return std::ranges::count(vocabulary_.endings, token) > 0; };
  std::vector<std::pair<float, Token>> heap;
  for (Token token = 0; token < std::ssize(logits); ++token) {
    const std::string& bytes = vocabulary_.bytes[token];
    if (logits[token] > -INFINITY &&
        (bytes.empty() ? is_ending(token)
                       : may_start.at(static_cast<unsigned char>(bytes[0])) || is_ending(token)))
      heap.emplace_back(logits[token], token);
  }
  std::ranges::make_heap(heap);

  const kernels::Sampling& sampling = rules_.sampling;
  std::size_t most =
      sampling.top_k == 0 ? kMostAllowedTokens : std::min<std::size_t>(sampling.top_k, kMostAllowedTokens);
  if (sampling.temperature == 0) most = 1;
  std::vector<Token> tokens;
  for (auto end = heap.end(); end != heap.begin() && tokens.size() < most;
       std::pop_heap(heap.begin(), end--)) {
    const auto [logit, token] = heap.front();
    if (!tokens.empty() && logit < logits[tokens.front()] + std::log(rules_.min_p)) break;
    if (is_ending(token) || allows(vocabulary_.bytes[token])) tokens.push_back(token);
  }
  if (tokens.empty()) throw BadInput("the model has no token with which the reply could follow its schema");
  return tokens;
}

Token Picker::pick(std::span<float> logits) {
  adjust(logits);
  const std::vector<Token> tokens = pattern_ ? allowed_tokens(logits) : likely_tokens(logits);
  std::vector<float> theirs(tokens.size());
  std::ranges::transform(tokens, theirs.begin(), [&](Token token) { return logits[token]; });
  const Token token = tokens[kernels::pick(theirs, rules_.sampling, position_++)];
  ++counts_[token];
  if (pattern_) text_ += vocabulary_.bytes[token];
  return token;
}

}  // namespace thermite::serving
