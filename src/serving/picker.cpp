#include "serving/picker.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "base/error.hpp"
#include "serving/reply_reader.hpp"

namespace thermite::serving {
namespace {

constexpr std::size_t kMostAllowedTokens = 256;  // Each costs a match, and the rest have next to no share.

// A busy machine must not make a schema fail.
double own_cpu_seconds() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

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

bool Picker::allows(std::string_view more) {
  // All other replies wait meanwhile.
  constexpr double kSecondsAtFirst = 1;
  constexpr double kSecondsForEachToken = 0.01;
  if (matching_seconds_ > kSecondsAtFirst + kSecondsForEachToken * position_)
    throw BadInput("{}", Pattern::kTooSlow);
  const double start = own_cpu_seconds();
  const bool is_allowed = pattern_->allows(text_.append(more));
  text_.resize(text_.size() - more.size());
  matching_seconds_ += own_cpu_seconds() - start;
  return is_allowed;
}

// From the likeliest down, as far as top-k and min-p reach.
std::vector<Token> Picker::best_allowed(std::span<const float> logits, std::vector<Token> candidates) {
  const kernels::Sampling& sampling = rules_.sampling;
  std::size_t most =
      sampling.top_k == 0 ? kMostAllowedTokens : std::min<std::size_t>(sampling.top_k, kMostAllowedTokens);
  if (sampling.temperature == 0) most = 1;
  std::erase_if(candidates, [&](Token token) { return !std::isfinite(logits[token]); });
  const auto is_less = [&](Token a, Token b) { return logits[a] < logits[b]; };
  std::ranges::make_heap(candidates, is_less);
  std::vector<Token> tokens;
  for (auto end = candidates.end(); end != candidates.begin() && tokens.size() < most;
       std::pop_heap(candidates.begin(), end--, is_less)) {
    const Token token = candidates.front();
    if (!tokens.empty() && logits[token] < logits[tokens.front()] + std::log(rules_.min_p)) break;
    const std::string& bytes = vocabulary_.bytes[token];
    if (std::ranges::count(vocabulary_.endings, token) > 0 || (!bytes.empty() && allows(bytes)))
      tokens.push_back(token);
  }
  return tokens;
}

std::vector<Token> Picker::allowed_tokens(std::span<const float> logits) {
  // While the model writes what it should, a few matches settle it.
  std::vector<Token> candidates = likely_tokens(logits);
  if (candidates.size() <= kMostAllowedTokens &&
      !best_allowed(logits, {kernels::pick(logits, {}, 0)}).empty())
    return best_allowed(logits, std::move(candidates));

  std::array<bool, 256> may_start{};
  for (std::size_t byte = 0; byte < may_start.size(); ++byte)
    may_start.at(byte) = allows(std::string(1, static_cast<char>(byte)));
  candidates = vocabulary_.endings;
  for (Token token = 0; token < std::ssize(logits); ++token) {
    const std::string& bytes = vocabulary_.bytes[token];
    if (!bytes.empty() && may_start.at(static_cast<unsigned char>(bytes[0]))) candidates.push_back(token);
  }
  std::vector<Token> tokens = best_allowed(logits, std::move(candidates));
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
